/** Gives boxes their hues. The style sheets turn a hue into colours for either theme. */
import type { Box, View } from "../protocol";
import type { ColourBy } from "../state/settings";

// Far from each other, and the first ones far from the orange of variable edges.
const HUES = [212, 150, 280, 340, 48, 186, 95, 245, 8, 310];
const GOLDEN_ANGLE = 137.5;

export interface Colouring {
  hueOf(box: Box): number | null;
  legend: { text: string; hue: number }[];
}

function hueAt(index: number): number {
  return HUES[index] ?? Math.round(index * GOLDEN_ANGLE) % 360;
}

/** Numbers values in the order they are first met, so that a colour stays as boxes open and close. */
function numbering(): (value: string) => number {
  const numbers = new Map<string, number>();
  return (value) => {
    if (!numbers.has(value)) numbers.set(value, numbers.size);
    return numbers.get(value) ?? 0;
  };
}

const numberOf = { device: numbering(), op: numbering() };

function groupOf(box: Box, colourBy: ColourBy): { index: number; text: string } | null {
  if (colourBy === "module") return box.module === null ? null : { index: box.module, text: box.name };
  const text = box[colourBy];
  return text ? { index: numberOf[colourBy](text), text } : null;
}

export function colouring({ boxes }: View, colourBy: ColourBy): Colouring {
  const names = new Map<number, string>();
  for (const box of boxes) {
    const group = groupOf(box, colourBy);
    if (group && !names.has(group.index)) names.set(group.index, group.text);
  }
  return {
    hueOf(box) {
      const group = groupOf(box, colourBy);
      return group && hueAt(group.index);
    },
    legend: [...names].map(([index, text]) => ({ text, hue: hueAt(index) })),
  };
}
