/** Gives boxes their hues. The style sheets turn a hue into colours for either theme. */
import { append } from "../collections";
import { LOOK, type ColourBy } from "../look";
import type { Box, View } from "../protocol";

const GOLDEN_ANGLE = 137.5;
const MOST_NAMES = 2;

export interface Colouring {
  hueOf: (box: Box) => number | null;
  legend: { text: string; hue: number }[];
}

type Tint = Colouring["legend"][number];

function hueAt(index: number): number {
  return LOOK.hues[index] ?? Math.floor(index * GOLDEN_ANGLE) % 360;
}

/** Numbers values in the order they are first met, so that a colour stays as boxes open and close. */
function byValue(valueOf: (box: Box) => string | null): (box: Box) => Tint | null {
  const numbers = new Map<string, number>();
  return (box) => {
    const text = valueOf(box);
    if (!text) return null;
    if (!numbers.has(text)) numbers.set(text, numbers.size);
    return { text, hue: hueAt(numbers.get(text) ?? 0) };
  };
}

function byModule({ module, label }: Pick<Box, "module" | "label">): Tint | null {
  return module === null ? null : { text: label, hue: hueAt(module) };
}

function byTraining({ frozen }: Box): Tint | null {
  if (frozen === null) return null;
  const text = frozen === 0 ? "trains" : frozen === 1 ? "frozen" : "partly frozen";
  return { text, hue: LOOK.trainingHues[text] };
}

const TINTS: Record<ColourBy, (box: Box) => Tint | null> = {
  module: byModule,
  optimizer: byValue(({ optimizers }) => optimizers.join(" and ")),
  trainable: byTraining,
  device: byValue(({ device }) => device),
  op: byValue(({ op }) => op),
};

/** A colour is named for the outermost boxes that have it, or for the module that the focus lies in. */
function legendOf({ boxes, breadcrumbs }: View, colourBy: ColourBy): Tint[] {
  const names = new Map<number, string[]>();
  const inherited = new Map<string | null, number | undefined>();
  for (const tint of colourBy === "module" ? breadcrumbs.map(byModule) : []) {
    if (tint && !names.has(tint.hue)) append(names, tint.hue, `${tint.text} (in focus)`);
    inherited.set(null, tint?.hue ?? inherited.get(null));
  }
  for (const box of boxes) {
    const [tint, outer] = [TINTS[colourBy](box), inherited.get(box.parent)];
    if (tint && (tint.hue !== outer || box.kind === "outside")) append(names, tint.hue, tint.text);
    inherited.set(box.key, tint?.hue ?? outer);
  }
  return [...names].map(([hue, all]) => {
    const texts = [...new Set(all)];
    return { hue, text: texts.slice(0, MOST_NAMES).join(", ") + (texts.length > MOST_NAMES ? ", …" : "") };
  });
}

export function colouring(view: View, colourBy: ColourBy): Colouring {
  return { hueOf: (box) => TINTS[colourBy](box)?.hue ?? null, legend: legendOf(view, colourBy) };
}
