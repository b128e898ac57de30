/** What a file says under its picture: what the colours and signs mean, and what is left out. */
import { colouring, NO_COLOURS, type Colouring } from "../canvas/colours";
import type { Hue } from "../canvas/palette";
import { wrap } from "../collections";
import { printable } from "../layout/text";
import { isMeasure, LOOK, type ColourBy } from "../look";
import type { View } from "../protocol";
import type { Style } from "./style";

const MOST_COLOURS = 10;
const MOST_CHANGES = 10;
const MOST_NOTES = 3;
const MEANINGS: Partial<Record<ColourBy, string>> = { module: "Shared weights:", optimizer: "Updated by:" };

/** A word or a phrase, after a swatch if it has a hue. */
export interface Phrase {
  text: string;
  hue?: Hue;
}

const more = (count: number, thing: string) =>
  count > 0 ? [`And ${count} more ${thing}${count === 1 ? "" : "s"}.`] : [];

function signs({ boxes, arrows }: View): string[] {
  const shared = new Set(
    boxes.flatMap(({ chips }) => chips.filter((chip) => chip.shared).map((c) => c.kind)),
  );
  const kinds = new Set(arrows.map(({ kind }) => kind));
  const meanings: [string, boolean][] = [
    [`${LOOK.sharedSign} marks a shared ${[...shared].join(" or ")}.`, shared.size > 0],
    ["Orange arrows carry variables.", kinds.has("variable")],
    ["Violet arrows lead from weights to their copy.", kinds.has("copy")],
    ["Dotted arrows are control edges.", kinds.has("control")],
    ["Dashed grey arrows pass hidden ops.", arrows.some(({ bridged, kind }) => bridged && kind === "data")],
  ];
  return meanings.filter(([, isUsed]) => isUsed).map(([meaning]) => meaning);
}

function remarks({ notes, hidden }: View): string[] {
  return [
    notes
      .slice(0, MOST_NOTES)
      .map((note) => note.replace(/\.?$/, "."))
      .join(" "),
    ...more(notes.length - MOST_NOTES, "note"),
    hidden.length > 0 ? `Hidden: ${hidden.map(({ text }) => text).join("; ")}.` : "Nothing is hidden.",
  ];
}

function changeLines({ changes }: View): string[] {
  if (!changes) return [];
  const { lines, notCompared } = changes;
  return [
    ...(lines.length > 0 ? lines.slice(0, MOST_CHANGES).map(({ name }) => name) : ["No differences found."]),
    ...more(lines.length + changes.more - MOST_CHANGES, "change"),
    ...notCompared.map((text) => `Not compared: ${text}.`),
  ];
}

function swatches(legend: Colouring["legend"], colourBy: ColourBy, { changes }: View): Phrase[] {
  const usual = isMeasure(colourBy) ? `${LOOK.colourings[colourBy]}:` : MEANINGS[colourBy];
  const meaning = legend.length > 0 && (changes && colourBy === "module" ? "Boxes:" : usual);
  const named = legend.slice(0, MOST_COLOURS).map(({ text, hue }) => ({ text: printable(text), hue }));
  return meaning ? [{ text: meaning }, ...named] : named;
}

/** Its lines, each as long as `fits` lets it be. */
export function footerOf(
  view: View,
  { colourBy, notes }: Style,
  fits: (line: Phrase[]) => boolean,
): Phrase[][] {
  const { legend } = colouring(view, colourBy);
  const paragraphs = [
    isMeasure(colourBy) && legend.length === 0 ? NO_COLOURS[colourBy] : "",
    ...more(legend.length - MOST_COLOURS, "colour"),
    ...changeLines(view),
    signs(view).join(" "),
    ...(notes ? remarks(view) : []),
  ];
  const asLine = (words: string[]) => [{ text: words.join(" ") }];
  const lines = paragraphs
    .filter(Boolean)
    .flatMap((paragraph) => wrap(printable(paragraph).split(" "), (words) => fits(asLine(words))));
  return [...wrap(swatches(legend, colourBy, view), fits), ...lines.map(asLine)];
}
