/** From a change of settings to the next picture: fetch the view, lay it out, show it. */
import { batch } from "@preact/signals";
import { Unanswered } from "../api";
import { landmarkToKeep } from "../canvas/place";
import { wayBack } from "../canvas/trail";
import { ancestors, composePicture, type Picture } from "../layout/picture";
import { solve } from "../layout/solve";
import type { Box, BoxKey, View } from "../protocol";
import { isSameDestination, openBoxesOf, panelOf, withOpen, withPage, type Settings } from "./settings";
import { settings, shown, trouble, viewpoint, type Attention } from "./store";
import { startTask, tasks, type Task } from "./tasks";
import { doubtContent, fetchView, isContentVouchedFor } from "./views";

const composed = new WeakMap<View, Record<string, Picture>>();
let drawing: Task | undefined;

/** Records which of `boxes` were opened or turned since `earlier`, so that they stay that way. */
function keepOpen(wanted: Settings, boxes: Box[], earlier: (key: BoxKey) => Box | undefined): Settings {
  let kept = openBoxesOf(wanted);
  for (const box of boxes) {
    const { key, twin, page } = box;
    if (!earlier(key)?.open || kept.closed.includes(twin ?? key)) kept = withOpen(kept, box, true);
    if (page && page.index !== earlier(key)?.page?.index) kept = withPage(kept, box, page.index);
  }
  return { ...wanted, ...kept };
}

function presentTypes({ hiddenOps }: Settings, { opTypes }: View): string[] {
  return hiddenOps.filter((hidden) => opTypes.some(({ op }) => op === hidden));
}

/** The settings as the picture has made them: what the selection opened stays, and absent op types go. */
function settled(wanted: Settings, picture: Picture): Settings {
  const { selected } = picture.view;
  const earlier = (key: BoxKey) => shown.value?.picture.boxes.get(key)?.box;
  const hiddenOps = presentTypes(wanted, picture.view);
  return { ...keepOpen(wanted, ancestors(picture, selected), earlier), hiddenOps };
}

/** A stand-in such as "30 more" is no part of the graph, so the server cannot select it. */
function withSelection(picture: Picture, { selected }: Settings): Picture {
  const isStandIn = picture.view.selected === null && selected !== null && picture.boxes.has(selected);
  return isStandIn ? { ...picture, view: { ...picture.view, selected } } : picture;
}

function isOutOfFocus(view: View, wanted: Settings): boolean {
  const selected = view.boxes.find((box) => box.key === view.selected);
  return wanted.focus !== null && (!selected || selected.kind === "outside");
}

/** A change may rename or bury what the user is looking at. The server finds it, as it finds a selection. */
async function recoverLandmark(wanted: Settings, view: View, signal: AbortSignal) {
  const from =
    shown.value && isSameDestination(shown.value.settings, wanted) && landmarkToKeep(shown.value, view);
  const plain = new Map(view.boxes.map((box) => [box.key, box]));
  if (!from || plain.has(from)) return undefined;
  const { boxes, selected: to } = await fetchView({ ...wanted, selected: from, trace: null }, signal);
  if (to === null) return undefined;
  const open = boxes.filter((box) => box.open);
  return { wanted: keepOpen(wanted, open, (key) => plain.get(key)), from, to };
}

async function draw(wanted: Settings, attention: Attention, task: Task, isBack = false): Promise<void> {
  const { signal } = task.controller;
  const view = await fetchView(wanted, signal);
  // A type that came along from another graph is no slip of the user's, and needs no note.
  const hiddenOps = presentTypes(wanted, view);
  const cameAlong = wanted.hiddenOps === shown.value?.settings.hiddenOps;
  if (cameAlong && hiddenOps.length < wanted.hiddenOps.length) {
    return draw({ ...wanted, hiddenOps }, attention, task);
  }
  if (attention?.to === "selection" && isOutOfFocus(view, wanted)) {
    return draw({ ...wanted, focus: null }, attention, task);
  }
  const found = attention || isBack ? undefined : await recoverLandmark(wanted, view, signal);
  if (found) return draw(found.wanted, { to: "landmark", was: found.from, key: found.to }, task);
  task.stage.value = `Laying out ${view.boxes.length.toLocaleString("en")} boxes`;
  const [shape, wraps] = [`${wanted.direction} ${wanted.chains}`, wanted.chains === "wrapped"];
  const picture =
    composed.get(view)?.[shape] ??
    (await composePicture(view, wanted.direction, (problem) => solve({ ...problem, wraps }, signal)));
  composed.set(view, { ...composed.get(view), [shape]: picture });
  signal.throwIfAborted();
  batch(() => {
    settings.value = { ...settled(wanted, picture), ...panelOf(settings.value) };
    shown.value = { picture: withSelection(picture, wanted), settings: settings.value, attention };
  });
}

export function update(change: Partial<Settings>, attention: Attention = null): void {
  const asked = { ...settings.value, ...change };
  const back =
    attention === null && shown.value?.settings === settings.value && wayBack(settings.value, asked);
  const wanted = back || asked;
  batch(() => {
    if (attention?.to === "viewpoint") viewpoint.value = attention.viewpoint;
    else if (settings.value.run !== null && !isSameDestination(settings.value, wanted))
      viewpoint.value = null;
    settings.value = wanted;
  });
  if (wanted.run === null) return;
  if (!shown.value) attention ??= { to: "viewpoint", viewpoint: viewpoint.value };
  stopDrawing();
  trouble.value = null;
  const failure = { title: `Cannot draw ${wanted.run}`, retry: true };
  drawing = startTask("Reading the graph", failure, async (task) => {
    try {
      await draw(wanted, attention, task, wanted === back);
    } catch (error) {
      // Another graph's picture must not pass for the one that failed.
      const last = shown.value?.settings;
      const sameName =
        last?.run === wanted.run && last.graph === wanted.graph && last.against === wanted.against;
      const sameGraph = sameName && (isContentVouchedFor() || error instanceof Unanswered);
      if (!task.controller.signal.aborted && !sameGraph) shown.value = null;
      throw error;
    }
  });
}

export function stopDrawing(): void {
  drawing?.controller.abort();
}

/** Draws whatever the run holds now. */
export function redraw(): void {
  doubtContent();
  update({});
}

/** Stops all work, and goes back to the settings of the picture on screen. */
export function cancel(): void {
  for (const task of tasks.value) task.controller.abort();
  // Unless it is the picture of a graph that has been replaced.
  if (shown.value?.settings.run === settings.value.run && !isContentVouchedFor()) shown.value = null;
  if (shown.value) settings.value = shown.value.settings;
  else trouble.value = { title: "Cancelled", cause: "Nothing was drawn.", retry: true };
}
