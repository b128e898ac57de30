/** The signs that a picture has, and what each means. */
import { isDeck, isPart } from "../layout/marks";
import type { Arrow, Box, Chip, View } from "../protocol";

/** `thing` is one from the picture, so that a sample cannot drift from what it explains. */
export type Sign = { text: string } & (
  | { shape: "box"; thing: Pick<Box, "kind" | "open" | "repeats"> }
  | { shape: "chip"; thing: Chip }
  | { shape: "arrow"; thing: Arrow }
);

type Row<Thing> = [text: string, fits: (thing: Thing) => boolean];

const BOXES: Row<Box>[] = [
  ["Input", ({ kind }) => kind === "input"],
  ["Output", ({ kind }) => kind === "output"],
  ["Ops", ({ kind }) => kind === "op" || kind === "group"],
  ["Layer or scope", (box) => isPart(box) && !isDeck(box)],
  ["Several in a row", isDeck],
  ["Variable", ({ kind }) => kind === "variable"],
  ["Hidden paths meet", ({ kind }) => kind === "junction"],
  ["Other pages", ({ kind }) => kind === "more"],
  ["Outside the focus", ({ kind }) => kind === "outside"],
];

const CHIPS: Row<Chip>[] = [
  ["Weight", ({ kind, shared }) => kind === "weight" && !shared],
  ["Shared weight", ({ kind, shared }) => kind === "weight" && shared],
  ["State", ({ kind, shared }) => kind === "state" && !shared],
  ["Shared state", ({ kind, shared }) => kind === "state" && shared],
  ["Constant", ({ kind, shared }) => kind === "constant" && !shared],
  ["Shared constant", ({ kind, shared }) => kind === "constant" && shared],
];

const ARROWS: Row<Arrow>[] = [
  ["Data", ({ kind, bridged }) => kind === "data" && !bridged],
  ["Variable edge", ({ kind }) => kind === "variable"],
  ["Control", ({ kind }) => kind === "control"],
  ["Weights copied", ({ kind }) => kind === "copy"],
  ["Via hidden", ({ kind, bridged }) => kind === "data" && bridged],
  ["Hub edge", ({ hub }) => hub],
];

function present<Shape extends Sign["shape"], Thing>(shape: Shape, rows: Row<Thing>[], things: Thing[]) {
  return rows.flatMap(([text, fits]) => {
    const thing = things.find(fits);
    return thing === undefined ? [] : [{ text, shape, thing }];
  });
}

export function signsOf({ boxes, arrows }: View): Sign[] {
  const chips = boxes.flatMap((box) => box.chips);
  return [
    ...present("box", BOXES, boxes),
    ...present("chip", CHIPS, chips),
    ...present("arrow", ARROWS, arrows),
  ];
}
