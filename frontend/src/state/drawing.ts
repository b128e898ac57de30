/** From a change of settings to the next picture: fetch the view, lay it out, show it. */
import { batch } from "@preact/signals";
import { requestJson, stateUrl } from "../api";
import { withItem } from "../collections";
import { ancestors, composePicture, type Picture } from "../layout/picture";
import type { View } from "../protocol";
import { RecentCache } from "../RecentCache";
import type { Settings } from "./settings";
import { revision, settings, shown, trouble, type Attention } from "./store";
import { startTask, tasks, type Task } from "./tasks";

const views = new RecentCache<View>(32);
const pictures = { down: new WeakMap<View, Picture>(), right: new WeakMap<View, Picture>() };
let drawing: Task | undefined;

async function fetchView(wanted: Settings, signal: AbortSignal): Promise<View> {
  const url = stateUrl("view", wanted);
  const cacheKey = `${revision.value} ${url}`;
  const view = views.get(cacheKey) ?? (await requestJson<View>(url, { signal }));
  views.set(cacheKey, view);
  return view;
}

/** Records the boxes and pages that the selection opened, so that they stay when it moves on. */
function keepRevealed(wanted: Settings, picture: Picture, before: Picture | undefined): Settings {
  let { opened, closed, pages } = wanted;
  for (const { key, page } of ancestors(picture, picture.view.selected)) {
    const earlier = before?.boxes.get(key)?.box;
    if (!earlier?.open || closed.includes(key)) {
      opened = withItem(opened, key, true);
      closed = withItem(closed, key, false);
    }
    if (page && page.index !== earlier?.page?.index) pages = { ...pages, [key]: page.index };
  }
  return { ...wanted, opened, closed, pages };
}

function isOutOfFocus(view: View, wanted: Settings): boolean {
  const selected = view.boxes.find((box) => box.key === view.selected);
  return wanted.focus !== null && (!selected || selected.kind === "outside");
}

async function draw(wanted: Settings, attention: Attention, task: Task): Promise<void> {
  const { signal } = task.controller;
  const view = await fetchView(wanted, signal);
  signal.throwIfAborted();
  if (attention?.to === "selection" && isOutOfFocus(view, wanted)) {
    return draw({ ...wanted, focus: null }, attention, task);
  }
  task.stage.value = `Laying out ${view.boxes.length.toLocaleString("en")} boxes`;
  const composed = pictures[wanted.direction];
  const picture = composed.get(view) ?? (await composePicture(view, wanted.direction, signal));
  composed.set(view, picture);
  signal.throwIfAborted();
  batch(() => {
    settings.value = keepRevealed(wanted, picture, shown.value?.picture);
    shown.value = { picture, settings: settings.value, attention };
  });
}

export function update(change: Partial<Settings>, attention: Attention = null): void {
  const wanted = (settings.value = { ...settings.value, ...change });
  if (wanted.run === null) return;
  drawing?.controller.abort();
  trouble.value = null;
  const failure = { title: `Cannot draw ${wanted.run}`, retry: true };
  drawing = startTask("Reading the graph", failure, async (task) => {
    try {
      await draw(wanted, attention, task);
    } catch (error) {
      // Another graph's picture must not pass for the one that failed.
      const last = shown.value?.settings;
      const sameGraph = last?.run === wanted.run && last.graph === wanted.graph;
      if (!task.controller.signal.aborted && !sameGraph) shown.value = null;
      throw error;
    }
  });
}

export function redraw(): void {
  update({});
}

/** Stops all work, and goes back to the settings of the picture on screen. */
export function cancel(): void {
  for (const task of tasks.value) task.controller.abort();
  if (shown.value) settings.value = shown.value.settings;
  else trouble.value = { title: "Cancelled", cause: "Nothing was drawn.", retry: true };
}
