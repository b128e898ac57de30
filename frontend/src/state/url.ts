/** The settings live in the fragment of TensorBoard's URL: `#varhide&vh.run=train&vh.fold=false`. */
import { effect } from "@preact/signals";
import { update } from "./drawing";
import { changedFields, DEFAULT_SETTINGS, type Settings } from "./settings";
import { settings } from "./store";

const PREFIX = "vh.";

/** Gives a field's value, or undefined where the text is not one: anyone can edit a URL. */
type Reader<Value> = (text: string) => Value | undefined;

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const anyText: Reader<string> = (text) => text;

const flag: Reader<boolean> = (text) => [true, false].find((value) => String(value) === text);

function oneOf<Choice extends string>(...choices: Choice[]): Reader<Choice> {
  return (text) => choices.find((choice) => choice === text);
}

const textList: Reader<string[]> = (text) => {
  const value = parseJson(text);
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : undefined;
};

const pageNumbers: Reader<Record<string, number>> = (text) => {
  const value = parseJson(text);
  if (typeof value !== "object" || value === null) return undefined;
  return Object.fromEntries(Object.entries(value).filter(([, page]) => Number.isInteger(page) && page >= 0));
};

const READERS: { [Field in keyof Settings]: Reader<Settings[Field]> } = {
  run: anyText,
  graph: anyText,
  hideVariables: flag,
  hideControl: oneOf("variables", "all", "none"),
  fold: flag,
  hideTraining: flag,
  hiddenOps: textList,
  hiddenBoxes: textList,
  opened: textList,
  closed: textList,
  pages: pageNumbers,
  focus: anyText,
  selected: anyText,
  trace: oneOf("upstream", "downstream"),
  highlight: anyText,
  direction: oneOf("down", "right"),
  colourBy: oneOf("module", "device", "op"),
};

function readSettings(): Settings {
  const parameters = new URLSearchParams(window.parent.location.hash.slice(1));
  const fields = Object.entries(READERS).flatMap(([field, read]) => {
    const text = parameters.get(PREFIX + field);
    const value = text === null ? undefined : read(text);
    return value === undefined ? [] : [[field, value] as const];
  });
  return { ...DEFAULT_SETTINGS, ...Object.fromEntries(fields) };
}

function writeSettings(current: Settings): void {
  const { history, location } = window.parent;
  const theirs = location.hash
    .slice(1)
    .split("&")
    .filter((part) => !part.startsWith(PREFIX));
  const ours = changedFields(current, DEFAULT_SETTINGS).map(([field, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return `${PREFIX}${field}=${encodeURIComponent(text).replaceAll("%2F", "/")}`;
  });
  const url = new URL(location.href);
  url.hash = [...theirs, ...ours].join("&");
  try {
    history.replaceState(history.state, "", url);
  } catch {
    // Safari refuses more than a few calls a second, as when a key is held. The next change catches up.
  }
}

export function keepUrlCurrent(): void {
  settings.value = readSettings();
  effect(() => writeSettings(settings.value));
  // A link pasted over the address of an open tab changes the fragment and reloads nothing.
  window.parent.addEventListener("hashchange", () => {
    const linked = readSettings();
    if (linked.run === null) writeSettings(settings.value);
    else if (changedFields(linked, settings.value).length > 0) update(linked);
  });
}
