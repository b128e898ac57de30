/** Keeps the list of runs current, and draws again when the chosen run is logged again. */
import { messageOf, requestJson, routeUrl } from "../api";
import type { RunList } from "../protocol";
import { redraw, update } from "./drawing";
import { revision, runs, settings, trouble } from "./store";

const POLL_MS = 3000;
// TensorBoard answers before it has read its logdir, so a run that is missing is often about to come.
const POLL_WHILE_MISSING_MS = 500;

function accept({ runs: listed, start }: RunList): void {
  const known = runs.value;
  const { run } = settings.value;
  const first = start ?? (listed[0] && { run: listed[0].name, graph: null });
  if (run === null && first) update(first);
  if (JSON.stringify(known) === JSON.stringify(listed)) return;
  runs.value = listed;
  if (known === null) {
    if (settings.value.run === null) trouble.value = null;
    return;
  }
  const before = new Map(known.map(({ name, version }) => [name, version]));
  const changed = listed.filter(({ name, version }) => before.get(name) !== version);
  const chosenChanged = changed.some(({ name }) => name === run);
  if (chosenChanged || changed.some(({ name }) => before.has(name))) revision.value += 1;
  if (chosenChanged) redraw();
}

export async function refreshRuns(): Promise<void> {
  accept(await requestJson<RunList>(routeUrl("runs")));
}

async function poll(): Promise<void> {
  try {
    if (runs.value === null || !document.hidden) await refreshRuns();
  } catch (error) {
    // Once there is a list, a restarting server is no reason to cover the picture.
    if (runs.value === null) {
      trouble.value ??= { title: "Cannot list the runs", cause: messageOf(error), retry: false };
    }
  }
  const missing = runs.value?.every(({ name }) => name !== settings.value.run);
  setTimeout(() => void poll(), missing ? POLL_WHILE_MISSING_MS : POLL_MS);
}

export function watchRuns(): void {
  void poll();
  // A run that the URL names need not wait for the list.
  redraw();
}
