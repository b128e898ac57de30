/** What sets one box apart from another, and the words for how it trains and repeats. */
import { LOOK } from "../look";
import type { Box } from "../protocol";

export const SHEET_OFFSETS = [7, 3.5];

/** A module or a layer, and not an op or a gathering of ops. */
export function isPart({ kind }: Pick<Box, "kind">): boolean {
  return LOOK.partKinds.includes(kind);
}

/** It stands for several things, and has sheets behind it. A module that is called many times is one thing. */
export function isDeck({ kind, open, repeats }: Pick<Box, "kind" | "open" | "repeats">): boolean {
  return repeats !== null || (kind === "stack" && !open);
}

export function frozenMark({ frozen, verdict }: Box): string | null {
  if (verdict) return verdict;
  if (!frozen) return null;
  if (frozen === 1) return "frozen";
  const percent = 100 * (1 - frozen);
  return `${percent < 1 ? "<1" : percent > 99 ? ">99" : Math.round(percent)}% trains`;
}

/** A badge says that the blocks share something. */
export function repeatsMark({ repeats, badge }: Box): string | null {
  return repeats === null ? null : `${repeats.toLocaleString("en")} blocks${badge ? "" : ", own weights"}`;
}

const CHANGES = { added: "+ added", removed: "- removed", changed: "~ changed", inside: "~ changes inside" };

/** In words too, so that it does not rest on a colour. */
export function changeMark({ change, changeNote, open }: Box): string | null {
  if (change === null || (change === "inside" && open)) return null;
  return changeNote ? `~ ${changeNote}` : CHANGES[change];
}
