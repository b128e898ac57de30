/** All that the user has chosen. The URL holds it, and the picture follows from it. */
import type { Direction } from "../layout/problem";
import type { ViewState } from "../protocol";

export type ColourBy = "module" | "device" | "op";

export interface Settings extends ViewState {
  run: string | null;
  /** null: the run's default graph. */
  graph: string | null;
  direction: Direction;
  colourBy: ColourBy;
}

/** The fields that hold keys of boxes, which mean nothing in another graph. */
export const NO_BOXES_CHOSEN = {
  hiddenBoxes: [],
  opened: [],
  closed: [],
  pages: {},
  focus: null,
  selected: null,
  trace: null,
  highlight: null,
} satisfies Partial<ViewState>;

export const DEFAULT_VIEW_STATE: ViewState = {
  hideVariables: true,
  hideControl: "variables",
  fold: true,
  hideTraining: true,
  hiddenOps: [],
  ...NO_BOXES_CHOSEN,
};

export const DEFAULT_SETTINGS: Settings = {
  run: null,
  graph: null,
  ...DEFAULT_VIEW_STATE,
  direction: "down",
  colourBy: "module",
};

/** The fields of `defaults` to which `values` gives another value. */
export function changedFields<T extends object>(values: T, defaults: T): [string, unknown][] {
  return (Object.keys(defaults) as (keyof T & string)[])
    .filter((field) => JSON.stringify(values[field]) !== JSON.stringify(defaults[field]))
    .map((field) => [field, values[field]]);
}

export function changedViewState(settings: Settings): Partial<ViewState> {
  return Object.fromEntries(changedFields(settings, DEFAULT_VIEW_STATE));
}
