/**
 * The layout of last resort: each frame's children in rows, by their depth in the flow. It minimises no
 * crossings and routes no edge, but has no search or recursion in it, and so always ends quickly.
 */
import { append, at } from "../collections";
import type { Rect, Size } from "../geometry";
import { childrenOf, FRAME_PADDING, NODE_GAP, type Problem, type Solution } from "./problem";

const MAX_PER_ROW = 12;

/** Each edge, as one between the two siblings that hold its ends. */
function siblingSuccessors({ nodes, edges }: Problem): Map<number, number[]> {
  const successors = new Map<number, number[]>();
  for (let { source, target } of edges.filter(({ role }) => role !== "copy")) {
    // A parent comes before its children, so the later of two parents cannot be the common one.
    for (;;) {
      const [sourceParent, targetParent] = [at(nodes, source).parent ?? -1, at(nodes, target).parent ?? -1];
      if (sourceParent === targetParent) break;
      if (sourceParent > targetParent) source = sourceParent;
      else target = targetParent;
    }
    if (source !== target) append(successors, source, target);
  }
  return successors;
}

function splitIntoRows(siblings: number[], successors: Map<number, number[]>): number[][] {
  const waiting = new Map(siblings.map((node) => [node, 0]));
  for (const next of siblings.flatMap((node) => successors.get(node) ?? [])) {
    waiting.set(next, (waiting.get(next) ?? 0) + 1);
  }
  const rows: number[][] = [];
  let ready = siblings.filter((node) => waiting.get(node) === 0);
  while (waiting.size > 0) {
    // Nothing is ready in a loop: cut it at its earliest node.
    const [earliest = 0] = waiting.keys();
    const rank = ready.length > 0 ? ready : [earliest];
    for (const node of rank) waiting.delete(node);
    for (let start = 0; start < rank.length; start += MAX_PER_ROW) {
      rows.push(rank.slice(start, start + MAX_PER_ROW));
    }
    ready = [];
    for (const next of rank.flatMap((node) => successors.get(node) ?? [])) {
      const count = waiting.get(next);
      if (count !== undefined) waiting.set(next, count - 1);
      if (count === 1) ready.push(next);
    }
  }
  return rows;
}

/** Moves the rects into centred rows that start at the origin, and gives the size of the whole. */
function arrange(rows: Rect[][], { direction, rankGap }: Problem): Size {
  const down = direction === "down";
  const [across, along] = down ? (["x", "y"] as const) : (["y", "x"] as const);
  const [breadth, depth] = down ? (["width", "height"] as const) : (["height", "width"] as const);
  const breadthOf = (row: Rect[]) => row.reduce((sum, rect) => sum + rect[breadth] + NODE_GAP, -NODE_GAP);
  const widest = rows.reduce((most, row) => Math.max(most, breadthOf(row)), 0);
  let rowStart = 0;
  for (const row of rows) {
    let position = (widest - breadthOf(row)) / 2;
    for (const rect of row) {
      rect[across] = position;
      rect[along] = rowStart;
      position += rect[breadth] + NODE_GAP;
    }
    rowStart += Math.max(...row.map((rect) => rect[depth])) + rankGap;
  }
  const length = rowStart - rankGap;
  return down ? { width: widest, height: length } : { width: length, height: widest };
}

export function layOutInRows(problem: Problem): Solution {
  const { nodes, edges } = problem;
  const successors = siblingSuccessors(problem);
  const rects = nodes.map(({ width, height }) => ({ x: 0, y: 0, width, height }));
  const innermostFirst = [...childrenOf(nodes)].sort(([a], [b]) => (b ?? -1) - (a ?? -1));
  for (const [parent, siblings] of innermostFirst) {
    const rows = splitIntoRows(siblings, successors).map((row) => row.map((node) => at(rects, node)));
    const inside = arrange(rows, problem);
    if (parent === null) continue;
    const frame = at(rects, parent);
    frame.width = Math.max(frame.width, inside.width + 2 * FRAME_PADDING);
    frame.height += inside.height + 2 * FRAME_PADDING;
  }
  nodes.forEach(({ parent }, index) => {
    if (parent === null) return;
    at(rects, index).x += at(rects, parent).x + FRAME_PADDING;
    at(rects, index).y += at(rects, parent).y + at(nodes, parent).height + FRAME_PADDING;
  });
  return { rects, routes: edges.map(() => null), headerOffsets: nodes.map(() => 0) };
}
