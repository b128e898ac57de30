/** The inside of one frame as a layout problem of its own, top to bottom. An inner frame is a box with gates. */
import type { Rect, Size } from "../geometry";
import type { LayoutEdge, Route } from "./problem";

/** Arrows cross a frame's outline at gates: entries on its top side, exits at the bottom. */
export interface Member extends Size {
  gate: "entry" | "exit" | null;
  /** Of an input of the model, or of the gate that its arrow comes in by: its place among the inputs. */
  input?: number;
}

export interface End {
  member: number;
  /** Where the member is a frame that the arrow passes into: how far from its left side. */
  offset: number | null;
  /** The arrow begins or ends at this member itself. */
  isWhole: boolean;
}

/** The part of an arrow that lies in one frame. */
export interface Leg {
  tail: End;
  head: End;
  role: LayoutEdge["role"];
}

export interface Level {
  rankGap: number;
  members: Member[];
  legs: Leg[];
  sequences: number[][];
}

/** A rectangle for each member, and a route for each leg. */
export interface Placement {
  rects: Rect[];
  routes: Route[];
  /** From the entries to the exits. */
  height: number;
}
