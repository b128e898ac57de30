/** A view with its geometry: measure the boxes, solve their layout, then route and label the arrows. */
import { at, lookUp } from "../collections";
import { clamp, union, type Rect } from "../geometry";
import type { Arrow, Box, View } from "../protocol";
import { placeArrows, type PlacedArrow } from "./arrows";
import { faceOf } from "./face";
import { arrowsToLayOut } from "./hubs";
import type { PlacedBox } from "./placedBox";
import type { Direction, Problem } from "./problem";
import { solve, type Solved } from "./solve";
import { SMALL_FONT, textWidth } from "./text";

export interface Picture {
  view: View;
  /** By key; a parent comes before its children. */
  boxes: Map<string, PlacedBox>;
  arrows: PlacedArrow[];
  bounds: Rect;
  effort: Solved["effort"];
}

const RANK_GAP = { least: 32, most: 130, aroundLabel: 22 };

/** Left to right, a label lies along its arrow, which must be long enough for it. */
function rankGap(arrows: Arrow[], direction: Direction): number {
  if (direction === "down") return RANK_GAP.least;
  const widest = arrows.reduce((most, { label }) => Math.max(most, textWidth(label, SMALL_FONT)), 0);
  return clamp(widest + RANK_GAP.aroundLabel, RANK_GAP.least, RANK_GAP.most);
}

function poseProblem(boxes: Box[], arrows: Arrow[], direction: Direction): Problem {
  const indices = new Map(boxes.map(({ key }, index) => [key, index]));
  const nodes = boxes.map((box) => {
    const { width, height } = faceOf(box);
    return { width, height, parent: box.parent === null ? null : lookUp(indices, box.parent) };
  });
  const edges = arrows.map(({ source, target, kind }) => {
    return { source: lookUp(indices, source), target: lookUp(indices, target), main: kind === "data" };
  });
  return { direction, rankGap: rankGap(arrows, direction), nodes, edges };
}

function boundsOf(rects: Rect[], arrows: PlacedArrow[]): Rect {
  const corners = arrows.flatMap(({ route, stub }) => (stub ? [...stub.points, stub.tip] : route.points));
  const labels = arrows.flatMap(({ labelRect }) => labelRect ?? []);
  return union([...rects, ...labels, ...corners.map(({ x, y }) => ({ x, y, width: 0, height: 0 }))]);
}

export async function composePicture(
  view: View,
  direction: Direction,
  signal: AbortSignal,
): Promise<Picture> {
  const laidOut = arrowsToLayOut(view);
  const { rects, routes, effort } = await solve(poseProblem(view.boxes, laidOut, direction), signal);

  const boxes = new Map<string, PlacedBox>();
  view.boxes.forEach((box, index) => {
    const depth = box.parent === null ? 1 : lookUp(boxes, box.parent).depth + 1;
    boxes.set(box.key, { box, face: faceOf(box), rect: at(rects, index), depth });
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
