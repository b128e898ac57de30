/** What the user can do to the picture, by pointer, keyboard or button alike. */
import { batch } from "@preact/signals";
import { withItem } from "../collections";
import { ancestors } from "../layout/picture";
import type { Box, BoxKey, ViewState } from "../protocol";
import { update } from "./drawing";
import { NO_BOXES_CHOSEN } from "./settings";
import { settings, shown } from "./store";

export function openGraph(run: string, graph: string | null): void {
  update({ run, graph, ...NO_BOXES_CHOSEN });
}

/** Selects a box that is drawn, or nothing. */
export function select(key: BoxKey | null): void {
  const current = shown.value;
  if (!current || key === settings.value.selected) return;
  if (settings.value.trace !== null || settings.value !== current.settings) {
    update(key === null ? { selected: null, trace: null } : { selected: key });
    return;
  }
  // Without a trace, the selection changes no box or arrow, so the server need not be asked.
  const picture = { ...current.picture, view: { ...current.picture.view, selected: key } };
  batch(() => {
    settings.value = { ...settings.value, selected: key };
    shown.value = { picture, settings: settings.value, attention: null };
  });
}

/** Selects a box wherever it is, opens those around it, and centres it. */
export function reveal(key: BoxKey): void {
  update({ selected: key }, { to: "selection" });
}

/** The server keeps the selection in view, so it must leave a box that is to close or turn its page. */
function selectionOutside(key: BoxKey): BoxKey | null {
  const picture = shown.value?.picture;
  const inside = picture && ancestors(picture, picture.view.selected).some((box) => box.key === key);
  return inside ? key : settings.value.selected;
}

export function toggle({ key, open }: Box): void {
  if (open === null) return;
  const opened = withItem(settings.value.opened, key, !open);
  const closed = withItem(settings.value.closed, key, open);
  update({ opened, closed, selected: selectionOutside(key) }, { to: "box", key });
}

export function turnPage({ key, page }: Box, index: number): void {
  if (!page || index < 0 || index >= page.count) return;
  const pages = { ...settings.value.pages, [key]: index };
  update({ pages, selected: selectionOutside(key) }, { to: "box", key });
}

/** Does what a box is for: opens or closes it, turns to its page, or goes to it. */
export function activate(box: Box): void {
  const parent = box.parent === null ? undefined : shown.value?.picture.boxes.get(box.parent);
  if (box.turnsTo !== null && parent) turnPage(parent.box, box.turnsTo);
  else if (box.kind === "outside") reveal(box.key);
  else toggle(box);
}

export function focusOn(key: BoxKey | null): void {
  update({ focus: key, selected: null, trace: null });
}

export function hideBox(key: BoxKey): void {
  update({ hiddenBoxes: withItem(settings.value.hiddenBoxes, key, true), selected: null, trace: null });
}

export function setOpHidden(op: string, hidden: boolean): void {
  update({ hiddenOps: withItem(settings.value.hiddenOps, op, hidden) });
}

export function toggleTrace(trace: NonNullable<ViewState["trace"]>): void {
  update({ trace: settings.value.trace === trace ? null : trace, highlight: null });
}

export function highlight(key: BoxKey | null): void {
  update({ highlight: key, trace: null }, key === null ? null : { to: "lit" });
}
