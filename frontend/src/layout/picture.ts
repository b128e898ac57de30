/** A view with its geometry: measure the boxes, solve their layout, then route and label the arrows. */
import { at, lookUp } from "../collections";
import { around, union, type Rect } from "../geometry";
import type { Box, View } from "../protocol";
import { placeArrows, type PlacedArrow } from "./arrows";
import { facesOf } from "./face";
import { arrowsToLayOut } from "./hubs";
import type { PlacedBox } from "./placedBox";
import { poseProblem } from "./pose";
import type { Direction, Problem } from "./problem";
import type { Solved } from "./solve";

export interface Picture {
  view: View;
  /** By key; a parent comes before its children. */
  boxes: Map<string, PlacedBox>;
  arrows: PlacedArrow[];
  bounds: Rect;
  effort: Solved["effort"];
}

function boundsOf(rects: Rect[], arrows: PlacedArrow[]): Rect {
  const lines = arrows.map(({ route, stub }) => around(stub ? [...stub.points, stub.tip] : route.points));
  return union([...rects, ...lines, ...arrows.flatMap(({ labelRect }) => labelRect ?? [])]);
}

export async function composePicture(
  view: View,
  direction: Direction,
  solve: (problem: Problem) => Promise<Solved>,
): Promise<Picture> {
  const [faces, laidOut] = [facesOf(view.boxes, direction), arrowsToLayOut(view)];
  const { rects, routes, headerOffsets, effort } = await solve(
    poseProblem(view.boxes, faces, laidOut, direction),
  );

  const boxes = new Map<string, PlacedBox>();
  view.boxes.forEach((box, index) => {
    const [face, rect] = [at(faces, index), at(rects, index)];
    const depth = box.parent === null ? 1 : lookUp(boxes, box.parent).depth + 1;
    boxes.set(box.key, { box, face, rect, faceOffset: at(headerOffsets, index), depth });
  });
  const solvedRoutes = new Map(laidOut.map((arrow, index) => [arrow, routes[index]]));
  const arrows = placeArrows(view.arrows, boxes, solvedRoutes, direction);
  return { view, boxes, arrows, bounds: boundsOf(rects, arrows), effort };
}

/** The open boxes around a box, innermost first. */
export function ancestors({ boxes }: Picture, key: string | null): Box[] {
  const find = (wanted: string | null | undefined) => (wanted == null ? undefined : boxes.get(wanted)?.box);
  const found = [];
  for (let box = find(find(key)?.parent); box; box = find(box.parent)) found.push(box);
  return found;
}
