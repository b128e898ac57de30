/** What a link says, and how the fragment of TensorBoard's URL spells it: `#varhide&vh.run=train&vh.fold=false`. */
import { isKey, parseJson } from "./fieldKinds";
import { changedFields, DEFAULT_SETTINGS, FIELDS, type Settings } from "./settings";
import type { Viewpoint } from "./store";

const PREFIX = "vh.";
const VIEWPOINT = "at";

export interface Address {
  settings: Settings;
  viewpoint: Viewpoint | null;
}

function readViewpoint(text: string | null): Viewpoint | null {
  const value = parseJson(text ?? "");
  if (!Array.isArray(value)) return null;
  const [key, x, y, zoom] = value as unknown[];
  const isNumber = (part: unknown): part is number => Number.isFinite(part);
  return isKey(key) && isNumber(x) && isNumber(y) && isNumber(zoom) ? { key, x, y, zoom } : null;
}

/** Whatever makes no sense in `fragment` is left at its default. */
export function readAddress(fragment: string): Address {
  const parameters = new URLSearchParams(fragment.replace(/^#/, ""));
  const fields = Object.entries(FIELDS).flatMap(([field, { read }]) => {
    const text = parameters.get(PREFIX + field);
    const value = text === null ? undefined : read(text);
    return value === undefined ? [] : [[field, value] as const];
  });
  return {
    settings: { ...DEFAULT_SETTINGS, ...Object.fromEntries(fields) },
    viewpoint: readViewpoint(parameters.get(PREFIX + VIEWPOINT)),
  };
}

/** `fragment` with our part of it replaced. TensorBoard and other tabs keep theirs. */
export function withAddress(fragment: string, { settings, viewpoint }: Address): string {
  const theirs = fragment
    .replace(/^#/, "")
    .split("&")
    .filter((part) => !part.startsWith(PREFIX));
  const fields = changedFields(settings, DEFAULT_SETTINGS);
  if (viewpoint) fields.push([VIEWPOINT, [viewpoint.key, viewpoint.x, viewpoint.y, viewpoint.zoom]]);
  const ours = fields.map(([field, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return `${PREFIX}${field}=${encodeURIComponent(text).replaceAll("%2F", "/")}`;
  });
  return `#${[...theirs, ...ours].join("&")}`;
}
