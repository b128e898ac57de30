/** What a layout engine takes and gives. It sees sizes and indices, never a name. */
import { append, at } from "../collections";
import type { Point, Rect, Size } from "../geometry";
import { LOOK } from "../look";

export type Direction = "down" | "right";

/** The size of a node with children is that of its header. A parent comes before its children. */
export interface LayoutNode extends Size {
  parent: number | null;
  /** Inputs that lie near each other stand in the order of their indices. */
  isInput?: boolean;
}

export interface LayoutEdge {
  source: number;
  target: number;
  /** Data is kept short and straight before the others are. A copy moves nothing along the flow. */
  role: "data" | "variable" | "control" | "copy";
}

export interface Problem {
  direction: Direction;
  /** A picture that is too long for a page is broken into columns. */
  wraps?: boolean;
  rankGap: number;
  nodes: LayoutNode[];
  edges: LayoutEdge[];
  /** Lists of siblings that stand side by side in this order, as far as the flow lets them. */
  sequences: number[][];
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
  /** How far from its left side each frame's header lies. */
  headerOffsets: number[];
}

export const NODE_GAP = LOOK.spacing.nodeGap;
export const FRAME_PADDING = LOOK.spacing.framePadding;

/** The indices of each node's children; those of the top level are under null. */
export function childrenOf(nodes: readonly LayoutNode[]): Map<number | null, number[]> {
  const children = new Map<number | null, number[]>();
  nodes.forEach(({ parent }, index) => append(children, parent, index));
  return children;
}

/** A node and the frames around it, innermost first. */
export function outwards(nodes: readonly LayoutNode[], index: number): number[] {
  const found = [];
  for (let node: number | null = index; node !== null; node = at(nodes, node).parent) found.push(node);
  return found;
}
