/** Lays a view out with the real Graphviz, and looks for what a reader would call a flaw. */
import { instance } from "@viz-js/viz";
import { lookUp } from "../src/collections";
import { contains, grow, overlap, type Point, type Rect } from "../src/geometry";
import { composePicture, type Picture } from "../src/layout/picture";
import { faceRect } from "../src/layout/placedBox";
import type { Direction } from "../src/layout/problem";
import { layOut } from "../src/layout/nested";
import { pointAlong } from "../src/layout/routes";
import type { View } from "../src/protocol";

const viz = await instance();

export function draw(view: View, direction: Direction = "down", wraps = false): Promise<Picture> {
  return composePicture(view, direction, (problem) =>
    Promise.resolve({ ...layOut({ ...problem, wraps }, "full", viz), effort: "full" }),
  );
}

const holds = ({ x, y, width, height }: Rect, point: Point) =>
  x + 2 < point.x && point.x < x + width - 2 && y + 2 < point.y && point.y < y + height - 2;

/** The names of the boxes and headers, and the labels, that an arrow runs through. */
export function crossedWriting({ boxes, arrows }: Picture): string[] {
  const points = arrows.flatMap(({ route, stub }) =>
    Array.from({ length: 500 }, (_, step) => pointAlong(stub ?? route, step / 499)),
  );
  const writing = [
    ...[...boxes.values()].map((placed) => ({ name: placed.box.name, rect: faceRect(placed) })),
    ...arrows.flatMap(({ arrow, labelRect }) => (labelRect ? [{ name: arrow.label, rect: labelRect }] : [])),
  ];
  return writing.filter(({ rect }) => points.some((point) => holds(rect, point))).map(({ name }) => name);
}

/** The names of boxes that stick out of their frame, or cover its header or a sibling. */
export function misplacedBoxes({ boxes }: Picture): string[] {
  const all = [...boxes.values()];
  return all
    .filter((placed) => {
      const { box, rect } = placed;
      const frame = box.parent === null ? undefined : boxes.get(box.parent);
      const siblings = all.filter((other) => other !== placed && other.box.parent === box.parent);
      return (
        !contains(grow(rect, 0.01), faceRect(placed)) ||
        siblings.some((other) => overlap(rect, other.rect)) ||
        (frame !== undefined && (!contains(frame.rect, rect) || overlap(faceRect(frame), rect)))
      );
    })
    .map(({ box }) => box.name);
}

/** The arrows that do not start on their source's outline and end on their target's. */
export function looseArrows({ boxes, arrows }: Picture): string[] {
  const touches = (key: string, point: Point) => {
    const { rect } = lookUp(boxes, key);
    return holds(grow(rect, 5), point) && !holds(rect, point);
  };
  return arrows
    .filter(
      ({ arrow, route }) => !touches(arrow.source, pointAlong(route, 0)) || !touches(arrow.target, route.tip),
    )
    .map(({ key }) => key);
}

/** The names of calls that stand beside an earlier call, on its wrong side. */
export function misplacedCalls({ boxes }: Picture, direction: Direction): string[] {
  const calls = [...boxes.values()].filter(({ box }) => box.call !== null);
  const FAR = 1e6;
  const beyond = (rect: Rect) =>
    direction === "down"
      ? { ...rect, x: rect.x + rect.width, width: FAR }
      : { ...rect, y: rect.y + rect.height, height: FAR };
  return calls
    .filter(({ box, rect }) =>
      calls.some(
        (other) =>
          other.box.parent === box.parent &&
          other.box.module === box.module &&
          Number(other.box.call) < Number(box.call) &&
          overlap(beyond(rect), other.rect),
      ),
    )
    .map(({ box }) => box.name);
}
