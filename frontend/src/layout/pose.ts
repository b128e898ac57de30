/** From a view to the problem that a layout engine solves. */
import { append, at, lookUp } from "../collections";
import { clamp } from "../geometry";
import { LOOK } from "../look";
import type { Arrow, Box } from "../protocol";
import type { Face } from "./face";
import type { Direction, Problem } from "./problem";
import { SMALL_FONT, textWidth } from "./text";

const RANK_GAP = { least: LOOK.spacing.rankGap, most: LOOK.spacing.longestRankGap, aroundLabel: 26 };

/** Left to right, a label lies along its arrow, which must be long enough for it. */
function rankGap(arrows: Arrow[], direction: Direction): number {
  if (direction === "down") return RANK_GAP.least;
  const widest = arrows
    .filter(({ kind }) => kind !== "copy")
    .reduce((most, { label }) => Math.max(most, textWidth(label, SMALL_FONT)), 0);
  return clamp(widest + RANK_GAP.aroundLabel, RANK_GAP.least, RANK_GAP.most);
}

/** The calls of each module that lie in one frame, first to last. */
function callSequences(boxes: Box[]): number[][] {
  const calls = new Map<string, number[]>();
  boxes.forEach(({ call, parent, module, label }, index) => {
    if (call !== null) append(calls, JSON.stringify([parent, module ?? label]), index);
  });
  const numberOf = (index: number) => at(boxes, index).call ?? 0;
  return [...calls.values()]
    .filter((sequence) => sequence.length > 1)
    .map((sequence) => sequence.sort((a, b) => numberOf(a) - numberOf(b)));
}

export function poseProblem(boxes: Box[], faces: Face[], arrows: Arrow[], direction: Direction): Problem {
  const indices = new Map(boxes.map(({ key }, index) => [key, index]));
  const nodes = boxes.map(({ parent, kind }, index) => {
    const { width, height } = at(faces, index);
    return {
      width,
      height,
      parent: parent === null ? null : lookUp(indices, parent),
      isInput: kind === "input",
    };
  });
  const edges = arrows.map(({ source, target, kind }) => {
    return { source: lookUp(indices, source), target: lookUp(indices, target), role: kind };
  });
  return { direction, rankGap: rankGap(arrows, direction), nodes, edges, sequences: callSequences(boxes) };
}
