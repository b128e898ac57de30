/** Hubs: boxes with so many arrows that laying them all out would be slow, and the result a tangle. */
import { append, cheapest, lookUp, tally } from "../collections";
import type { Arrow, View } from "../protocol";

/** For each hub arrow, the key of its end that is the hub. */
export function hubEnds(arrows: Arrow[]): Map<Arrow, string> {
  const hubArrows = arrows.filter(({ hub }) => hub);
  const degrees = tally(hubArrows.flatMap(({ source, target }) => [source, target]));
  const busier = ({ source, target }: Arrow) =>
    lookUp(degrees, target) >= lookUp(degrees, source) ? target : source;
  return new Map(hubArrows.map((arrow) => [arrow, busier(arrow)]));
}

/** All but the hub arrows, and one a hub, which puts it before what it feeds or after what feeds it. */
export function arrowsToLayOut({ boxes, arrows }: View): Arrow[] {
  const order = new Map(boxes.map(({ key }, index) => [key, index]));
  const arrowsOfHub = new Map<string, Arrow[]>();
  for (const [arrow, hub] of hubEnds(arrows)) append(arrowsOfHub, hub, arrow);
  const tethers = [...arrowsOfHub].flatMap(([hub, own]) => {
    const lastInElseFirstOut = ({ source, target }: Arrow) =>
      target === hub ? -lookUp(order, source) : lookUp(order, target);
    return cheapest(own, lastInElseFirstOut) ?? [];
  });
  return [...arrows.filter(({ hub }) => !hub), ...tethers];
}
