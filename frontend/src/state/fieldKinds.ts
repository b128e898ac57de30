/** The kinds of setting. Each has a default, reads its value from a URL, and may have a control. */
import type { BoxKey } from "../protocol";

export type Control =
  | { kind: "checkbox"; label: string; hint: string }
  | { kind: "choice"; label: string; options: Record<string, string> };

export interface Field<Value> {
  initial: Value;
  /** Gives undefined where the text is no value: anyone can edit a URL. */
  read: (text: string) => Value | undefined;
  control?: Control;
}

export type Fields<Values> = { [Name in keyof Values]: Field<Values[Name]> };
export type ValuesOf<Table extends Record<string, Field<unknown>>> = {
  [Name in keyof Table]: Table[Name]["initial"];
};

export function initialValues<Values>(fields: Fields<Values>): Values {
  const entries = Object.entries<Field<unknown>>(fields).map(([name, { initial }]) => [name, initial]);
  return Object.fromEntries(entries) as Values;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const isText = (value: unknown) => typeof value === "string";
export const isKey = (value: unknown): value is BoxKey => isText(value);

export function optional<Text extends string>(accepts: (text: string) => text is Text): Field<Text | null> {
  return { initial: null, read: (text) => (accepts(text) ? text : undefined) };
}

export function flag(initial: boolean): Field<boolean> {
  return { initial, read: (text) => [true, false].find((value) => String(value) === text) };
}

export function listOf<Item>(accepts: (item: unknown) => item is Item): Field<Item[]> {
  const read = (text: string) => {
    const value = parseJson(text);
    return Array.isArray(value) ? value.filter(accepts) : undefined;
  };
  return { initial: [], read };
}

export function checkbox(label: string, initial: boolean, hint: string): Field<boolean> {
  return { ...flag(initial), control: { kind: "checkbox", label, hint } };
}

/** `options` gives each value its text. The first is the default. */
export function choice<Value extends string>(label: string, options: Record<Value, string>): Field<Value> {
  const values = Object.keys(options) as [Value, ...Value[]];
  const read = (text: string) => values.find((value) => value === text);
  return { initial: values[0], read, control: { kind: "choice", label, options } };
}
