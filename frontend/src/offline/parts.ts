/** What an HTML file holds, from tb_varhide/view/portable/. A piece is known by its place in `pieces`. */
import type { Style } from "../files/style";
import type { Amount, Arrow, Box, BoxKey, Details, Link, Sharing, View } from "../protocol";
import type { Settings } from "../state/settings";

/** A box that can come into view. */
export interface Piece {
  closed: Box;
  outer: number | null;
  /** The page of `outer` on which it lies. */
  onPage: number;
  /** null: it does not open. Its page is the one that it starts on. */
  opened: Box | null;
  startsOpen: boolean;
  /** What it shows when open. Most have one page. */
  pages: number[][];
  details: Details | null;
  /** By measure. */
  amounts: Record<string, Amount>;
}

/** Weights and their copies. Each end lists all pieces that hold the whole of it. */
export interface Copying {
  sources: number[];
  targets: number[];
  label: string;
  count: number;
}

/** What a line of the Sharing panel lights up. The arrows lead from `source` to a piece. */
export interface Lighting {
  key: BoxKey;
  lit: number[];
  source: Box | null;
  arrows: [piece: number, arrow: Arrow][];
}

/** For one setting of the switches. */
export interface SceneParts {
  /** The view, without its boxes and arrows. */
  empty: Omit<View, "graph" | "content" | "version">;
  pieces: Piece[];
  top: number[];
  /** For every two pieces that can be in view together, closed. */
  arrows: { source: number; target: number; arrow: Arrow }[];
  /** For each network that follows another, ways to draw that. The first that has an arrow is taken. */
  copies: Copying[][];
  lightings: Lighting[];
  /** Each with the piece on which it is selected. */
  variables: { key: BoxKey; piece: number | null; details: Details }[];
  findables: { texts: string[]; link: Link }[];
  /** Keys that are no piece's own. Without `opens`, one selects its piece, but does not open or close it. */
  aliases: { key: BoxKey; piece: number; opens: boolean }[];
}

type Switched = Pick<Settings, "hideVariables" | "fold">;

/** The first line of the data. Each further line is a scene. */
export interface Contents {
  name: string;
  start: Switched & Pick<Settings, "selected">;
  style: Style;
  switched: (Switched & { scene: number })[];
  sharing: Omit<Sharing, "counts">;
}
