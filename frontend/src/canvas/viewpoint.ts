/** Where the camera goes when one picture follows another. */
import { cheapest } from "../collections";
import { centre, distance, union, type Point, type Rect, type Size } from "../geometry";
import { faceRect, type PlacedBox } from "../layout/placedBox";
import type { BoxKey } from "../protocol";
import type { Shown } from "../state/store";
import {
  camera,
  centredOn,
  firstSight,
  including,
  moveTo,
  steered,
  visibleRect,
  zoomOutFor,
  type Camera,
} from "./camera";

function placed({ picture }: Shown, key: BoxKey | null): PlacedBox | undefined {
  return key === null ? undefined : picture.boxes.get(key);
}

/** Whether the two show one graph the same way round, so that there is a viewpoint to keep. */
export function isContinuation(before: Shown, after: Shown): boolean {
  const scene = ({ settings, picture }: Shown) =>
    JSON.stringify([settings.run, picture.view.graph, settings.focus, settings.direction]);
  return scene(before) === scene(after);
}

/** The box that holds still on screen: the one acted on, else the selection, else one near the middle. */
function anchorOf(before: Shown, after: Shown): [Rect, Rect] | undefined {
  const pairOf = (keyBefore: BoxKey | null, keyAfter = keyBefore): [Rect, Rect] | undefined => {
    const [from, to] = [placed(before, keyBefore), placed(after, keyAfter)];
    return from && to && [from.rect, to.rect];
  };
  const middle = centre(visibleRect());
  const nearest = cheapest(before.picture.boxes.values(), ({ box, rect }) =>
    box.open || !after.picture.boxes.has(box.key) ? Infinity : distance(centre(rect), middle),
  );
  return (
    (after.attention?.to === "box" ? pairOf(after.attention.key) : undefined) ??
    pairOf(before.picture.view.selected, after.picture.view.selected) ??
    pairOf(nearest?.box.key ?? null)
  );
}

/** Shifts the camera with the anchor, and gives the shift in the picture's units. */
function holdAnchor([from, to]: [Rect, Rect], down: boolean): Point {
  // The flow enters a box in the middle of one side, and so that is the point to hold.
  const entry = (rect: Rect) => (down ? { ...centre(rect), y: rect.y } : { ...centre(rect), x: rect.x });
  const shift = { x: entry(to).x - entry(from).x, y: entry(to).y - entry(from).y };
  const { x, y, zoom } = camera.value;
  moveTo({ x: x - shift.x * zoom, y: y - shift.y * zoom, zoom }, false);
  return shift;
}

/** Shows as much of `area` as is readable, and `essential` whatever happens. */
function showing(area: Rect, essential: Rect): Camera {
  return including(centredOn(centre(area), zoomOutFor(area)), essential);
}

function centredOnBox(box: PlacedBox): Camera {
  return including(centredOn(centre(box.rect), Math.max(camera.value.zoom, 1)), faceRect(box));
}

/** A box too large to be seen whole gets half the sight, so that some of its surroundings stay. */
function beginningOf(rect: Rect): Rect {
  const room = visibleRect();
  const part = (extent: keyof Size) => (rect[extent] > room[extent] ? room[extent] / 2 : rect[extent]);
  return { ...rect, width: part("width"), height: part("height") };
}

/** Where the user asked to look, if anywhere. */
function attendedSight(after: Shown): Camera | undefined {
  const { attention, picture } = after;
  if (attention?.to === "box") {
    const box = placed(after, attention.key);
    return box && including(including(camera.value, beginningOf(box.rect)), faceRect(box));
  }
  if (attention?.to === "lit") {
    const lit = [...picture.boxes.values()].filter(({ box }) => box.lit);
    return lit[0] && showing(union(lit.map(({ rect }) => rect)), faceRect(lit[0]));
  }
  const selected = placed(after, picture.view.selected);
  return attention && selected ? centredOnBox(selected) : undefined;
}

export function enterPicture(after: Shown): void {
  steered.value = false;
  moveTo(firstSight(after.picture, after.settings.direction === "down"), false);
  const selected = placed(after, after.picture.view.selected);
  if (selected)
    moveTo(after.attention ? centredOnBox(selected) : including(camera.value, faceRect(selected)), false);
}

/** Gives how far the picture's origin moved under the camera, for boxes to start from where they were. */
export function continuePicture(before: Shown, after: Shown): Point {
  const down = after.settings.direction === "down";
  const anchor = anchorOf(before, after);
  const shift = anchor ? holdAnchor(anchor, down) : { x: 0, y: 0 };
  const attended = attendedSight(after);
  if (attended) {
    steered.value = true;
    moveTo(attended, true);
  } else if (!anchor || (!steered.value && after.picture.view.selected === null)) {
    // Until the user picks a viewpoint, the one to keep is the overview.
    moveTo(firstSight(after.picture, down), true);
  }
  return shift;
}
