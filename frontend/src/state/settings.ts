/** All that the user has chosen. The URL holds it, and the picture follows from it. */
import { withItem } from "../collections";
import type { Box, BoxKey, ScopeFold, ViewState } from "../protocol";
import { DRAWING_SWITCHES, VIEW_SWITCHES } from "../switches";
import {
  flag,
  initialValues,
  isKey,
  isText,
  listOf,
  optional,
  parseJson,
  type Field,
  type Fields,
  type ValuesOf,
} from "./fieldKinds";

export interface Settings extends ViewState, ValuesOf<typeof DRAWING_SWITCHES> {
  run: string | null;
  /** null: the run's default graph. */
  graph: string | null;
  /** The run that it is compared with. */
  against: string | null;
  /** The Sharing panel is open. */
  sharing: boolean;
  /** The panel lists only the rows that have this text. */
  filter: string;
  onlyShared: boolean;
}

export type ColourBy = Settings["colourBy"];

const pageNumbers: Field<ViewState["pages"]> = {
  initial: {},
  read(text) {
    const value = parseJson(text);
    if (typeof value !== "object" || value === null) return undefined;
    return Object.fromEntries(
      Object.entries(value).filter(([, page]) => Number.isInteger(page) && page >= 0),
    );
  },
};

const isFold = (item: unknown): item is ScopeFold =>
  Array.isArray(item) && item.length === 2 && item.every(isText);

/** The fields that name parts of one graph, and so mean nothing in another. */
const BOX_FIELDS = {
  foldScopes: listOf(isFold),
  hiddenBoxes: listOf(isKey),
  opened: listOf(isKey),
  closed: listOf(isKey),
  pages: pageNumbers,
  focus: optional(isKey),
  selected: optional(isKey),
  trace: optional((text) => text === "upstream" || text === "downstream"),
  highlight: optional(isKey),
};

const VIEW_FIELDS: Fields<ViewState> = { ...VIEW_SWITCHES, hiddenOps: listOf(isText), ...BOX_FIELDS };

export const FIELDS: Fields<Settings> = {
  run: optional(isText),
  graph: optional(isText),
  against: optional(isText),
  ...VIEW_FIELDS,
  ...DRAWING_SWITCHES,
  sharing: flag(false),
  filter: { initial: "", read: (text) => text },
  onlyShared: flag(false),
};

export const NO_BOXES_CHOSEN = initialValues<ValuesOf<typeof BOX_FIELDS>>(BOX_FIELDS);
export const DEFAULT_VIEW_STATE = initialValues(VIEW_FIELDS);
export const DEFAULT_SETTINGS = initialValues(FIELDS);

/** Whether the two show the same part of the same graph, whatever their switches. */
export function isSameDestination(a: Settings, b: Settings): boolean {
  return a.run === b.run && a.graph === b.graph && a.against === b.against && a.focus === b.focus;
}

/** What only the Sharing panel reads, and which may change while a picture loads. */
export function panelOf({ sharing, filter, onlyShared }: Settings): Partial<Settings> {
  return { sharing, filter, onlyShared };
}

type OpenBoxes = Pick<Settings, "opened" | "closed" | "pages">;

export function openBoxesOf({ opened, closed, pages }: OpenBoxes): OpenBoxes {
  return { opened, closed, pages };
}

/** It is said of the box's twin, and so of each block of a row. An old link may still name the box itself. */
export function withOpen({ opened, closed, pages }: OpenBoxes, { key, twin }: Box, open: boolean): OpenBoxes {
  const saying = (keys: BoxKey[], holds: boolean) => withItem(withItem(keys, key, false), twin ?? key, holds);
  return { opened: saying(opened, open), closed: saying(closed, !open), pages };
}

export function withPage(boxes: OpenBoxes, { key, twin }: Box, index: number): OpenBoxes {
  const others = Object.entries(boxes.pages).filter(([other]) => other !== key && other !== twin);
  return { ...openBoxesOf(boxes), pages: Object.fromEntries([...others, [twin ?? key, index]]) };
}

const CHOICES = [...Object.keys(VIEW_SWITCHES), "direction", "chains", "hiddenOps", "hiddenBoxes"];

/** Whether the two have the same switches and hide the same, whatever is open or selected. */
export function isSameChoice(a: Settings, b: Settings): boolean {
  return isSameDestination(a, b) && !changedFields(a, b).some(([field]) => CHOICES.includes(field));
}

/** The fields of `defaults` to which `values` gives another value. */
export function changedFields<T extends object>(values: T, defaults: T): [string, unknown][] {
  return (Object.keys(defaults) as (keyof T & string)[])
    .filter((field) => JSON.stringify(values[field]) !== JSON.stringify(defaults[field]))
    .map((field) => [field, values[field]]);
}

export function changedViewState(settings: Settings): Partial<ViewState> {
  return Object.fromEntries(changedFields(settings, DEFAULT_VIEW_STATE));
}
