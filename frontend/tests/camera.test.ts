import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import * as lens from "../src/canvas/camera";
import { minimapSize, navigatorRect } from "../src/canvas/navigator";
import { cameraAt, centralBox, viewpointIn } from "../src/canvas/place";
import { followPicture, followRoom } from "../src/canvas/viewpoint";
import { lookUp } from "../src/collections";
import { centre, contains, overlap, union, type Point, type Rect } from "../src/geometry";
import type { Picture } from "../src/layout/picture";
import type { BoxKey } from "../src/protocol";
import { DEFAULT_SETTINGS, type Settings } from "../src/state/settings";
import type { Shown } from "../src/state/store";
import { box, view } from "./views";

const ROOM = { width: 800, height: 600 };
const NAMES = Array.from({ length: 60 }, (_, index) => `op_${index}`);

/** The boxes in one row or column. */
function chain(names: string[], change: Partial<Settings> = {}): Shown {
  const settings = { ...DEFAULT_SETTINGS, run: "run", ...change };
  const placed = names.map((name, index) => {
    const place = settings.direction === "down" ? { x: 0, y: 70 * index } : { x: 160 * index, y: 0 };
    const size = { width: 120, height: 30 };
    const face = { ...size, pieces: [], toggle: null, pager: null };
    return { box: box(name), face, faceOffset: 0, rect: { ...place, ...size }, depth: 1 };
  });
  const picture: Picture = {
    view: view(
      placed.map((each) => each.box),
      [],
      { selected: settings.selected },
    ),
    boxes: new Map(placed.map((each) => [each.box.key, each])),
    arrows: [],
    bounds: union(placed.map(({ rect }) => rect)),
    effort: "full",
  };
  return { picture, settings, attention: null };
}

function onScreen({ picture }: Shown, name: string): Rect {
  const [{ x, y, zoom }, { rect }] = [lens.camera.value, lookUp(picture.boxes, name)];
  return { x: x + rect.x * zoom, y: y + rect.y * zoom, width: rect.width * zoom, height: rect.height * zoom };
}

function isClear(shown: Shown, name: string): boolean {
  const room = lens.sight.value;
  const corner = navigatorRect(room, minimapSize(shown.picture.bounds, room));
  return contains({ x: 0, y: 0, ...room }, onScreen(shown, name)) && !overlap(onScreen(shown, name), corner);
}

/** Enters the picture, and drags the box to a point of the sight. */
function lookAt(shown: Shown, name: string, point: Point = { x: 400, y: 300 }): Shown {
  followPicture(null, shown, ROOM);
  const now = centre(onScreen(shown, name));
  lens.panBy(point.x - now.x, point.y - now.y);
  return shown;
}

beforeEach(() => {
  lens.sight.value = ROOM;
});

test("a picture starts whole if it stays readable, and else at its beginning", () => {
  const [small, tall] = [chain(NAMES.slice(0, 4)), chain(NAMES)];
  followPicture(null, small, ROOM);
  assert.ok(lens.isAllInSight(small.picture.bounds));
  followPicture(null, tall, ROOM);
  assert.ok(isClear(tall, "op_0") && lens.camera.value.zoom > 0.7);
});

test("zooming holds the point under the pointer, and has its limits", () => {
  const shown = lookAt(chain(NAMES), "op_30", { x: 100, y: 500 });
  lens.zoomBy(1000, { x: 100, y: 500 });
  const { x, y } = centre(onScreen(shown, "op_30"));
  assert.deepEqual([Math.round(x), Math.round(y), lens.camera.value.zoom], [100, 500, 4]);
});

test("what was in the middle stays there when boxes before it go, or the direction turns", () => {
  for (const after of [chain(NAMES.slice(20)), chain(NAMES, { direction: "right" })]) {
    followPicture(lookAt(chain(NAMES), "op_40"), after, ROOM);
    assert.equal(centralBox(after.picture)?.box.key, "op_40");
  }
});

test("a selection out of view does not pull the camera", () => {
  const selected = "op_0" as BoxKey;
  const after = chain(["op_0", ...NAMES.slice(20)], { selected });
  followPicture(lookAt(chain(NAMES, { selected }), "op_40"), after, ROOM);
  assert.equal(centralBox(after.picture)?.box.key, "op_40");
});

test("wherever the selection is, a panel that opens leaves it in the clear", () => {
  const shown = chain(NAMES, { selected: "op_30" as BoxKey });
  for (const room of [
    { ...ROOM, width: 460 },
    { width: 390, height: 230 },
  ]) {
    // prettier-ignore
    for (let x = 10; x < ROOM.width; x += 60) {
      for (let y = 10; y < ROOM.height; y += 45) {
        followRoom(lookAt(shown, "op_30", { x, y }), room);
        assert.ok(isClear(shown, "op_30"), `from ${x}, ${y} in ${room.width}`);
      }
    }
  }
});

test("a viewpoint brings back the same part of a picture that was laid out otherwise", () => {
  const before = lookAt(chain(NAMES), "op_40", { x: 250, y: 320 });
  const [viewpoint, was] = [viewpointIn(before.picture), onScreen(before, "op_40")];
  const after = chain(NAMES.slice(10));
  const restored = viewpoint && cameraAt(after.picture, viewpoint);
  assert.ok(restored);
  lens.moveTo(restored, false);
  assert.ok(Math.hypot(onScreen(after, "op_40").x - was.x, onScreen(after, "op_40").y - was.y) < 1);
});

test("the overview has no viewpoint, and one of another graph gives no camera", () => {
  const shown = chain(NAMES);
  followPicture(null, shown, ROOM);
  assert.equal(viewpointIn(shown.picture), null);
  assert.equal(cameraAt(shown.picture, { key: "gone" as BoxKey, x: 0, y: 0, zoom: 1 }), undefined);
});
