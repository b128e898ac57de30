/** What the user can do to the picture, by pointer, keyboard or button alike. */
import { batch } from "@preact/signals";
import { pictureUrl, requestJson } from "../api";
import { withItem } from "../collections";
import { host } from "../host";
import { ancestors } from "../layout/picture";
import type { Box, BoxKey, ToHide, View, ViewState } from "../protocol";
import { update } from "./drawing";
import { NO_BOXES_CHOSEN, withOpen, withPage, type Settings } from "./settings";
import { settings, shown, start } from "./store";
import { startTask } from "./tasks";
import { doubtContent } from "./views";

export function openGraph(run: string, graph: string | null, against = settings.value.against): void {
  const foldScopes = (start.value?.run === run ? start.value.foldScopes : undefined) ?? [];
  doubtContent();
  update(
    { run, graph, against: against === run ? null : against, ...NO_BOXES_CHOSEN, foldScopes, filter: "" },
    { to: "viewpoint", viewpoint: null },
  );
}

/** Makes a change that alters no box or arrow, so that the server need not be asked. */
function changeInPlace(change: Partial<Settings>, view: Partial<View> = {}): void {
  const current = shown.value;
  const isAtRest = settings.value === current?.settings;
  batch(() => {
    settings.value = { ...settings.value, ...change };
    if (!isAtRest) return;
    const picture = { ...current.picture, view: { ...current.picture.view, ...view } };
    shown.value = { picture, settings: settings.value, attention: null };
  });
}

export function showSharing(sharing: boolean): void {
  if (!sharing && settings.value.highlight !== null) update({ sharing, highlight: null });
  else changeInPlace({ sharing });
}

export function filterSharing(change: Partial<Pick<Settings, "filter" | "onlyShared">>): void {
  changeInPlace(change);
}

/** Selects a box that is drawn, or nothing. */
export function select(key: BoxKey | null): void {
  const current = shown.value;
  if (!current || key === settings.value.selected) return;
  if (settings.value.trace !== null || settings.value !== current.settings) {
    update(key === null ? { selected: null, trace: null } : { selected: key });
  } else changeInPlace({ selected: key }, { selected: key, variable: null });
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

export function toggle(box: Box): void {
  const { key, open } = box;
  if (open === null) return;
  update({ ...withOpen(settings.value, box, !open), selected: selectionOutside(key) }, { to: "box", key });
}

export function turnPage(box: Box, index: number): void {
  const { key, page } = box;
  if (!page || index < 0 || index >= page.count) return;
  update({ ...withPage(settings.value, box, index), selected: selectionOutside(key) }, { to: "box", key });
}

/** Does what a box is for: opens or closes it, turns to its page, or goes to it. */
export function activate(box: Box): void {
  const parent = box.parent === null ? undefined : shown.value?.picture.boxes.get(box.parent);
  if (box.turnsTo !== null && parent) turnPage(parent.box, box.turnsTo);
  else if (box.kind === "outside") reveal(box.key);
  else toggle(box);
}

/** A selection within the new focus stays. Stepping back out with none selects the box that is left. */
export function focusOn(key: BoxKey | null): void {
  const picture = shown.value?.picture;
  if (!picture || !host.canChange("focus")) return;
  const { breadcrumbs, selected } = picture.view;
  const isOutwards = key === null || breadcrumbs.some((crumb) => crumb.key === key);
  const isInside = isOutwards
    ? selected !== null && picture.boxes.get(selected)?.box.kind !== "outside"
    : ancestors(picture, selected).some((box) => box.key === key);
  const left = isOutwards ? breadcrumbs.at(-1)?.key : undefined;
  if (key === (breadcrumbs.at(-1)?.key ?? null)) return;
  update(isInside ? { focus: key } : { focus: key, selected: left ?? null, trace: null });
}

/** Boxes are gathered anew after each change, so the server first pins down what this one holds. */
export function hideBox({ key, name, kind, change }: Box): void {
  const current = shown.value;
  const isStandIn = kind === "more" || kind === "junction" || change === "removed";
  if (!current || isStandIn || !host.canChange("hiddenBoxes")) return;
  const url = pictureUrl("hide", { ...current, settings: { ...current.settings, selected: key } });
  startTask(`Hiding ${name}`, { title: `Cannot hide ${name}`, retry: false }, async ({ controller }) => {
    const hidden = await requestJson<ToHide>(url, { signal: controller.signal });
    const { run, graph, hiddenBoxes } = settings.value;
    if (run !== current.settings.run || graph !== current.settings.graph) return;
    update({ hiddenBoxes: withItem(hiddenBoxes, hidden.key, true), selected: null, trace: null });
  });
}

export function setOpHidden(op: string, hidden: boolean): void {
  update({ hiddenOps: withItem(settings.value.hiddenOps, op, hidden) });
}

export function toggleTrace(trace: NonNullable<ViewState["trace"]>): void {
  if (!host.canChange("trace")) return;
  update({ trace: settings.value.trace === trace ? null : trace, highlight: null });
}

export function highlight(key: BoxKey | null): void {
  update({ highlight: key, trace: null, sharing: true }, key === null ? null : { to: "lit" });
}
