/**
 * The colours and lines of boxes and arrows, as SVG attributes. They are not in a style sheet, because a file
 * must look the same in editors and converters, which read little CSS.
 */
import { isPart } from "../layout/marks";
import { LOOK } from "../look";
import type { Arrow, Box } from "../protocol";
import type { Colour, Hue, Palette } from "./palette";

export interface Paint {
  fill: string;
  stroke?: string;
  "fill-opacity"?: number;
  "stroke-width"?: number;
  "stroke-dasharray"?: string;
  "stroke-linecap"?: "round";
}

export interface BoxPaint {
  body: Paint;
  label: string;
  caption: string;
  badge: string;
}

/** Not `opacity`, which paints each element into a layer of its own, and that as large as a long arrow. */
export const FAINT = { "fill-opacity": 0.35, "stroke-opacity": 0.35 };

const KINDS: Partial<Record<Box["kind"], { fill?: Colour; stroke?: Colour; dashes?: string }>> = {
  input: { stroke: "terminal" },
  output: { fill: "terminal", stroke: "terminal" },
  variable: { fill: "weight-wash", stroke: "variable" },
  junction: { fill: "outline" },
  more: { fill: "paper", dashes: "4 3" },
  outside: { fill: "paper", dashes: "4 3" },
};

export function boxPaint(box: Pick<Box, "kind" | "open">, hue: Hue | null, palette: Palette): BoxPaint {
  const { colour, tint } = palette;
  const own = KINDS[box.kind];
  const isTinted = typeof hue === "number";
  const fill = isTinted ? tint(hue, "fill") : colour(hue ?? own?.fill ?? (isPart(box) ? "scope" : "raised"));
  const stroke = isTinted ? tint(hue, "outline") : colour(own?.stroke ?? "outline");
  const isDark = box.kind === "output" && hue === null;
  return {
    // Arrows run beneath the frames, and show through them.
    body: box.open
      ? { fill: stroke, stroke, "fill-opacity": LOOK.frameOpacity }
      : { fill, stroke, "stroke-dasharray": own?.dashes, "stroke-width": isTinted ? 1.6 : undefined },
    label: colour(isDark ? "paper" : "ink"),
    caption: colour(isDark ? "paper" : typeof hue === "string" && hue.startsWith("heat") ? "ink" : "muted"),
    badge: isTinted ? tint(hue, "badge") : colour("muted"),
  };
}

/** The outline that takes the place of a box's own. */
export function emphasis(lit: boolean, selected: boolean, { colour }: Palette): Partial<Paint> {
  if (selected) return { stroke: colour("selection"), "stroke-width": 2.5 };
  return lit ? { stroke: colour("lit"), "stroke-width": 2 } : {};
}

const STATE = { ink: "weight-ink", fill: "raised", stroke: "variable", dashes: "2 2" } as const;

const PILLS = {
  badge: { ink: "paper", fill: "muted" },
  "mark amount": { ink: "ink", fill: "raised" },
  "mark frozen": { ink: "frozen-ink", fill: "frozen-wash", stroke: "frozen-ink" },
  "mark finding": { ink: "paper", fill: "finding" },
  "mark change": { ink: "ink", fill: "raised", stroke: "outline" },
  "mark repeats": { ink: "ink", fill: "raised", stroke: "terminal" },
  "chip weight": { ink: "weight-ink", fill: "weight-wash" },
  "chip weight shared": { ink: "weight-ink", fill: "weight-wash", stroke: "variable" },
  "chip state": STATE,
  "chip state shared": STATE,
  "chip constant": { ink: "muted", fill: "constant" },
  "chip constant shared": { ink: "muted", fill: "constant", stroke: "outline" },
} satisfies Record<string, PillLook>;

interface PillLook {
  ink: Colour;
  fill: Colour;
  stroke?: Colour;
  dashes?: string;
}

export type PillRole = keyof typeof PILLS;

/** A badge takes the colour of its box. */
export function pillPaint(role: PillRole, { colour }: Palette, box?: BoxPaint): { body: Paint; ink: string } {
  const { ink, fill, stroke, dashes }: PillLook = PILLS[role];
  const outline = stroke && { stroke: colour(stroke), "stroke-width": 0.8, "stroke-dasharray": dashes };
  return { body: { fill: role === "badge" && box ? box.badge : colour(fill), ...outline }, ink: colour(ink) };
}

const LINES: Record<Arrow["kind"], { own?: Colour; width: number; dashes?: string }> = {
  data: { width: 1.2 },
  control: { width: 1.6, dashes: "0.5 4" },
  variable: { own: "variable", width: 1.6, dashes: "6 3" },
  copy: { own: "copy", width: 2.2, dashes: "9 4" },
};
const REMOVED_LINE = { own: "finding", width: 1.2, dashes: "3 3" } as const;
const BRIDGED_DASHES = "11 3 2 3";

/** `attached`: one of its ends is selected. */
export function arrowPaint(
  { kind, bridged, lit, removed }: Pick<Arrow, "kind" | "bridged" | "lit" | "removed">,
  attached: boolean,
  { colour }: Palette,
): { line: Paint & { stroke: string }; head: Paint; label: string } {
  const { own, width, dashes } = removed ? REMOVED_LINE : LINES[kind];
  const stroke = colour(own ?? (lit ? "lit" : attached ? "selection" : "line"));
  return {
    line: {
      fill: "none",
      stroke,
      "stroke-width": width,
      "stroke-dasharray": dashes ?? (bridged ? BRIDGED_DASHES : undefined),
      "stroke-linecap": kind === "control" ? "round" : undefined,
    },
    head: kind === "copy" ? { fill: stroke, stroke, "stroke-width": 1.6 } : { fill: stroke },
    label: colour(own ?? "muted"),
  };
}
