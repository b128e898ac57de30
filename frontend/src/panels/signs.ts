/** The signs that a picture has, and what each means. */
import { isDeck, isPart } from "../layout/marks";
import type { Arrow, Box, Chip, View } from "../protocol";

/** `look` has the picture's own classes, so that a sample cannot drift from what it explains. */
export interface Sign {
  text: string;
  shape: "box" | "chip" | "arrow";
  look: string;
}

type Row<Thing> = [text: string, look: string, fits: (thing: Thing) => boolean];

const BOXES: Row<Box>[] = [
  ["Input", "input", ({ kind }) => kind === "input"],
  ["Output", "output", ({ kind }) => kind === "output"],
  ["Ops", "op", ({ kind }) => kind === "op" || kind === "group"],
  ["Layer or scope", "part", (box) => isPart(box) && !isDeck(box)],
  ["Several in a row", "part deck", isDeck],
  ["Variable", "variable", ({ kind }) => kind === "variable"],
  ["Hidden paths meet", "junction", ({ kind }) => kind === "junction"],
  ["Other pages", "more", ({ kind }) => kind === "more"],
  ["Outside the focus", "outside", ({ kind }) => kind === "outside"],
];

const CHIPS: Row<Chip>[] = [
  ["Weight", "weight", ({ kind, shared }) => kind === "weight" && !shared],
  ["Shared weight", "weight shared", ({ kind, shared }) => kind === "weight" && shared],
  ["State", "state", ({ kind, shared }) => kind === "state" && !shared],
  ["Shared state", "state shared", ({ kind, shared }) => kind === "state" && shared],
  ["Constant", "constant", ({ kind, shared }) => kind === "constant" && !shared],
  ["Shared constant", "constant shared", ({ kind, shared }) => kind === "constant" && shared],
];

const ARROWS: Row<Arrow>[] = [
  ["Data", "data-edge", ({ kind, bridged }) => kind === "data" && !bridged],
  ["Variable edge", "variable-edge", ({ kind }) => kind === "variable"],
  ["Control", "control-edge", ({ kind }) => kind === "control"],
  ["Weights copied", "copy-edge", ({ kind }) => kind === "copy"],
  ["Via hidden", "data-edge bridged", ({ kind, bridged }) => kind === "data" && bridged],
  ["Hub edge", "data-edge hub", ({ hub }) => hub],
];

function present<Thing>(shape: Sign["shape"], rows: Row<Thing>[], things: Thing[]): Sign[] {
  return rows.filter(([, , fits]) => things.some(fits)).map(([text, look]) => ({ text, shape, look }));
}

export function signsOf({ boxes, arrows }: View): Sign[] {
  const chips = boxes.flatMap((box) => box.chips);
  return [
    ...present("box", BOXES, boxes),
    ...present("chip", CHIPS, chips),
    ...present("arrow", ARROWS, arrows),
  ];
}
