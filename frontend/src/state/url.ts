/** The settings live in the fragment of TensorBoard's URL: `#varhide&vh.run=train&vh.fold=false`. */
import { effect } from "@preact/signals";
import { update } from "./drawing";
import { changedFields, DEFAULT_SETTINGS, FIELDS, type Settings } from "./settings";
import { settings } from "./store";

const PREFIX = "vh.";

function readSettings(): Settings {
  const parameters = new URLSearchParams(window.parent.location.hash.slice(1));
  const fields = Object.entries(FIELDS).flatMap(([field, { read }]) => {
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
