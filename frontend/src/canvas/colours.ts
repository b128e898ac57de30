/** Gives boxes their hues. The style sheets turn a hue into colours for either theme. */
import { append, at } from "../collections";
import { clamp } from "../geometry";
import { isMeasure, LOOK, type ColourBy } from "../look";
import type { Amount, Box, Measure, View } from "../protocol";
import type { Hue } from "./palette";

const GOLDEN_ANGLE = 137.5;
const MOST_NAMES = 2;
const HEAT = ["heat-0", "heat-1", "heat-2", "heat-3", "heat-4"] as const;
// Below this share of the largest amount, all have the lightest colour.
const LEAST_ON_SCALE = 1e-6;

export interface Colouring {
  hueOf: (box: Box) => Hue | null;
  legend: { text: string; hue: Hue }[];
}

interface Tint {
  text: string;
  hue: number;
}

type ByName = Exclude<ColourBy, Measure>;

export const NO_COLOURS: Record<ColourBy, string> = {
  module: "No box in view is marked as shared.",
  optimizer: "No optimizer is known for these boxes.",
  trainable: "It is not known which of these boxes train.",
  device: "No device is known.",
  op: "No op is in view.",
  parameters: "The graph does not give the size of every weight.",
  flops: "No FLOPs are known for these boxes.",
  memory: "No shapes are known for these boxes.",
  gradient: "No gradient is known. tb_varhide.watch records one.",
};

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

const TINTS: Record<ByName, (box: Box) => Tint | null> = {
  module: byModule,
  optimizer: byValue(({ optimizers }) => optimizers.join(" and ")),
  trainable: byTraining,
  device: byValue(({ device }) => device),
  op: byValue(({ op }) => op),
};

/** A colour is named for the outermost boxes that have it, or for the module that the focus lies in. */
function legendOf({ boxes, breadcrumbs }: View, colourBy: ByName): Tint[] {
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

/** One scale for every number: equal steps of its logarithm, over the closed boxes in view. */
function byAmount({ boxes }: View): Colouring {
  const amounts = boxes.flatMap(({ amount, open }) => (amount && !open ? [amount] : []));
  amounts.sort((a, b) => a.value - b.value);
  // The largest number of all stands for a gradient that is not finite.
  const values = amounts.map(({ value }) => value).filter((value) => value > 0 && value < Number.MAX_VALUE);
  const most = values.at(-1) ?? 1;
  const least = Math.max(values[0] ?? most, LEAST_ON_SCALE * most);
  const heatOf = ({ value }: Amount) => {
    const share = value >= most ? 1 : value <= least ? 0 : Math.log(value / least) / Math.log(most / least);
    return at(HEAT, clamp(Math.floor(share * HEAT.length), 0, HEAT.length - 1));
  };
  const legend = HEAT.flatMap((hue) => {
    const texts = amounts.filter((amount) => heatOf(amount) === hue).map(({ text }) => text);
    return texts.length > 0 ? [{ hue, text: [...new Set([texts[0], texts.at(-1)])].join(" to ") }] : [];
  });
  return { hueOf: ({ amount, open }) => (amount && !open ? heatOf(amount) : null), legend };
}

/** An open box leaves it to those inside to say which of them changed. */
function byChange({ boxes }: View): Colouring {
  const hueOf = ({ change, open }: Box) =>
    change === null || (change === "inside" && open)
      ? null
      : LOOK.changeHues[change === "inside" ? "changed" : change];
  const used = new Set(boxes.map(hueOf));
  const all = Object.entries(LOOK.changeHues).map(([text, hue]) => ({ text, hue }));
  return { hueOf, legend: all.filter(({ hue }) => used.has(hue)) };
}

export function colouring(view: View, colourBy: ColourBy): Colouring {
  // In a comparison the changes take the place of the default colours.
  if (view.changes && colourBy === "module") return byChange(view);
  if (isMeasure(colourBy)) return byAmount(view);
  // Sharing is the louder: only a layer that shares nothing has the fill of its kind.
  const plain = ({ family }: Box) => (colourBy === "module" ? family : null);
  return { hueOf: (box) => TINTS[colourBy](box)?.hue ?? plain(box), legend: legendOf(view, colourBy) };
}
