/** What a layout engine takes and gives. It sees sizes and indices, never a name. */
import { append } from "../collections";
import type { Point, Rect, Size } from "../geometry";

export type Direction = "down" | "right";

/** The size of a node with children is that of its header. A parent comes before its children. */
export interface LayoutNode extends Size {
  parent: number | null;
}

export interface LayoutEdge {
  source: number;
  target: number;
  /** It carries activations, and so is kept short and straight before others are. */
  main: boolean;
}

export interface Problem {
  direction: Direction;
  rankGap: number;
  nodes: LayoutNode[];
  edges: LayoutEdge[];
}

/** A chain of cubic Bézier curves (3n + 1 points), then an arrowhead from its end to `tip`. */
export interface Route {
  points: Point[];
  tip: Point;
}

export interface Solution {
  rects: Rect[];
  /** null where the engine found none. */
  routes: (Route | null)[];
}

export const NODE_GAP = 26;
export const FRAME_PADDING = 12;

/** The indices of each node's children; those of the top level are under null. */
export function childrenOf(nodes: readonly LayoutNode[]): Map<number | null, number[]> {
  const children = new Map<number | null, number[]>();
  nodes.forEach(({ parent }, index) => append(children, parent, index));
  return children;
}
