/** Gives every arrow its line and its label, once the boxes have their places. */
import { lookUp } from "../collections";
import type { Rect } from "../geometry";
import type { Arrow, Box } from "../protocol";
import { placeLabels } from "./arrowLabels";
import { hubEnds } from "./hubs";
import { faceRect, type PlacedBox } from "./placedBox";
import type { Direction, Route } from "./problem";
import { directRoute, span, stubRoute } from "./routes";

export interface PlacedArrow {
  arrow: Arrow;
  /** The same in every picture that has this arrow. */
  key: string;
  source: Box;
  target: Box;
  route: Route;
  /** Drawn in place of `route` until an end is selected: hundreds of long lines would bury the picture. */
  stub: Route | null;
  labelRect: Rect | null;
}

const LONGEST_HUB_ARROW = 700;

/** `solved` has the routes that the layout found. */
export function placeArrows(
  arrows: Arrow[],
  boxes: Map<string, PlacedBox>,
  solved: Map<Arrow, Route | null | undefined>,
  direction: Direction,
): PlacedArrow[] {
  const hubs = hubEnds(arrows);
  const placed = arrows.map((arrow): PlacedArrow => {
    const [from, to] = [lookUp(boxes, arrow.source), lookUp(boxes, arrow.target)];
    const route = solved.get(arrow) ?? directRoute(from.rect, to.rect, direction);
    const toHub = hubs.get(arrow) === arrow.target;
    const shortened = arrow.hub && span(route) > LONGEST_HUB_ARROW;
    const stub = shortened ? stubRoute((toHub ? from : to).rect, toHub, direction) : null;
    const key = JSON.stringify([arrow.source, arrow.target, arrow.kind, arrow.bridged]);
    return { arrow, key, source: from.box, target: to.box, route, stub, labelRect: null };
  });

  const labelled = placed.filter(({ arrow }) => !arrow.hub);
  const allBoxes = [...boxes.values()];
  const labelRects = placeLabels(
    labelled.map(({ arrow, route }) => ({ label: arrow.label, route })),
    allBoxes.map(faceRect),
    allBoxes.filter(({ box }) => box.open).map(({ rect }) => rect),
  );
  labelled.forEach((arrow, index) => (arrow.labelRect = labelRects[index] ?? null));
  return placed;
}
