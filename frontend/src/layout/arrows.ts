/** Gives every arrow its line and its label, once the boxes have their places. */
import { lookUp } from "../collections";
import { grow, type Rect } from "../geometry";
import type { Arrow, Box } from "../protocol";
import { placeLabels } from "./arrowLabels";
import { hubEnds } from "./hubs";
import { isDeck, SHEET_OFFSETS } from "./marks";
import { Obstacles } from "./obstacles";
import { faceRect, type PlacedBox } from "./placedBox";
import type { Direction, Route } from "./problem";
import { cover, directRoute, span, stubRoute } from "./routes";

export interface PlacedArrow {
  arrow: Arrow;
  /** The same in every picture that has this arrow. */
  key: string;
  source: Box;
  target: Box;
  route: Route;
  /** Drawn in place of `route` until an end is selected, where a hub's arrow is long or passes over writing. */
  stub: Route | null;
  labelRect: Rect | null;
}

const LONGEST_HUB_ARROW = 700;
// An arrow touches the boxes at its ends, and its head is broader than its tip.
const RIM = 6;

function sheetsOf(rect: Rect): Rect {
  const offset = Math.max(...SHEET_OFFSETS);
  return { ...rect, x: rect.x + offset, y: rect.y + offset };
}

/** `solved` has the routes that the layout found. */
export function placeArrows(
  arrows: Arrow[],
  boxes: Map<string, PlacedBox>,
  solved: Map<Arrow, Route | null | undefined>,
  direction: Direction,
): PlacedArrow[] {
  const hubs = hubEnds(arrows);
  const all = [...boxes.values()];
  const faces = all.map(faceRect);
  const writing = new Obstacles(hubs.size > 0 ? faces.map((face) => grow(face, -RIM)) : []);
  const isObtrusive = (route: Route) =>
    span(route) > LONGEST_HUB_ARROW || cover(route).some((part) => writing.touch(part));

  const placed = arrows.map((arrow): PlacedArrow => {
    const [from, to] = [lookUp(boxes, arrow.source), lookUp(boxes, arrow.target)];
    const route = solved.get(arrow) ?? directRoute(from.rect, to.rect, direction);
    const toHub = hubs.get(arrow) === arrow.target;
    const stub =
      arrow.hub && isObtrusive(route) ? stubRoute((toHub ? from : to).rect, toHub, direction) : null;
    const key = JSON.stringify([arrow.source, arrow.target, arrow.kind, arrow.bridged]);
    return { arrow, key, source: from.box, target: to.box, route, stub, labelRect: null };
  });

  const labelled = placed.filter(({ arrow }) => !arrow.hub);
  const labelRects = placeLabels(
    labelled.map(({ arrow, route }) => ({ label: arrow.label, route })),
    [...faces, ...all.filter(({ box }) => isDeck(box) && !box.open).map(({ rect }) => sheetsOf(rect))],
    all.flatMap(({ box, rect }) => (box.open ? [rect, ...(isDeck(box) ? [sheetsOf(rect)] : [])] : [])),
    placed.map(({ route, stub }) => stub ?? route),
  );
  labelled.forEach((arrow, index) => (arrow.labelRect = labelRects[index] ?? null));
  return placed;
}
