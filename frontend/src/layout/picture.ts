/** A view with its geometry: measure the boxes, solve their layout, then route and label the arrows. */
import { at } from "../collections";
import { clamp, union, type Rect } from "../geometry";
import type { Arrow, Box, View } from "../protocol";
import { placeLabels } from "./arrowLabels";
import { arrangeFace, type Face } from "./face";
import type { Direction, Route } from "./problem";
import { directRoute } from "./routes";
import { solve, type Solved } from "./solve";
import { SMALL_FONT, textWidth } from "./text";

export interface PlacedBox {
  box: Box;
  face: Face;
  rect: Rect;
  /** 1 at the top level. */
  depth: number;
}

export interface PlacedArrow {
  arrow: Arrow;
  /** The same in every picture that has this arrow. */
  key: string;
  source: Box;
  target: Box;
  route: Route;
  labelRect: Rect | null;
}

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

/** The part of a box that has writing on it: all of a closed one, the header of an open one. */
export function faceRect({ rect, face }: PlacedBox): Rect {
  return { x: rect.x, y: rect.y, width: face.width, height: face.height };
}

/** The open boxes around a box, innermost first. */
export function ancestors({ boxes }: Picture, key: string | null): Box[] {
  const find = (wanted: string | null | undefined) => (wanted == null ? undefined : boxes.get(wanted)?.box);
  const found = [];
  for (let box = find(find(key)?.parent); box; box = find(box.parent)) found.push(box);
  return found;
}

export async function composePicture(
  view: View,
  direction: Direction,
  signal: AbortSignal,
): Promise<Picture> {
  const indices = new Map(view.boxes.map(({ key }, index) => [key, index]));
  const indexOf = (key: string) => {
    const index = indices.get(key);
    if (index === undefined) throw new Error(`The view refers to "${key}", which is not one of its boxes.`);
    return index;
  };
  const faces = view.boxes.map(arrangeFace);
  const nodes = view.boxes.map(({ parent }, index) => {
    const { width, height } = at(faces, index);
    return { width, height, parent: parent === null ? null : indexOf(parent) };
  });
  const laidOut = view.arrows.filter(({ hub }) => !hub);
  const edges = laidOut.map(({ source, target, kind }) => {
    return { source: indexOf(source), target: indexOf(target), main: kind === "data" };
  });

  const problem = { direction, rankGap: rankGap(laidOut, direction), nodes, edges };
  const { rects, routes, effort } = await solve(problem, signal);

  const boxes = new Map<string, PlacedBox>();
  view.boxes.forEach((box, index) => {
    const depth = 1 + (box.parent === null ? 0 : (boxes.get(box.parent)?.depth ?? 0));
    boxes.set(box.key, { box, face: at(faces, index), rect: at(rects, index), depth });
  });

  const solvedRoutes = new Map(laidOut.map((arrow, index) => [arrow, routes[index]]));
  const routed = view.arrows.map((arrow) => {
    const [from, to] = [indexOf(arrow.source), indexOf(arrow.target)];
    const route = solvedRoutes.get(arrow) ?? directRoute(at(rects, from), at(rects, to), direction);
    const key = JSON.stringify([arrow.source, arrow.target, arrow.kind, arrow.bridged]);
    return { arrow, key, route, source: at(view.boxes, from), target: at(view.boxes, to) };
  });
  const labelRects = placeLabels(
    routed.map(({ arrow, route }) => ({ label: arrow.hub ? "" : arrow.label, route })),
    [...boxes.values()].map(faceRect),
    rects.filter((_, index) => at(view.boxes, index).open),
  );
  const arrows = routed.map((arrow, index) => ({ ...arrow, labelRect: labelRects[index] ?? null }));

  const bends = arrows.flatMap(({ route }) =>
    route.points.map((point) => ({ ...point, width: 0, height: 0 })),
  );
  const bounds = union([...rects, ...bends, ...labelRects.filter((rect) => rect !== null)]);
  return { view, boxes, arrows, bounds, effort };
}
