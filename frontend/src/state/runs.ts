/** Keeps the list of runs current, and the picture true to what the chosen run holds. */
import { messageOf, requestJson, routeUrl, silences, Unanswered } from "../api";
import type { RunList } from "../protocol";
import { openGraph } from "./actions";
import { redraw, stopDrawing, update } from "./drawing";
import { goneRun, offline, recoveries, runs, settings, shown, start, trouble } from "./store";
import { tasks } from "./tasks";

const POLL_MS = 3000;
// TensorBoard answers before it has read its logdir, so a run that is missing is often about to come.
const POLL_WHILE_MISSING_MS = 500;

const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

function followChosenRun(before: RunList["runs"] | null, listed: RunList["runs"]): void {
  const { run } = settings.value;
  const [was, now] = [before, listed].map((list) => list?.find(({ name }) => name === run));
  const view = shown.value?.picture.view;
  if (now) {
    const isAtRest = tasks.value.length === 0 && trouble.value === null;
    const hasChanged = before !== null && was?.version !== now.version;
    if (hasChanged || (isAtRest && view && view.version !== now.version)) redraw();
  } else if (was) {
    stopDrawing();
    goneRun.value = was;
    shown.value = null;
  }
}

function accept({ runs: listed, start: asked }: RunList): void {
  const before = runs.value;
  const isNewStart = !isSame(start.value, asked);
  if (isNewStart) start.value = asked;
  if (!isSame(before, listed)) runs.value = listed;
  if (before === null && trouble.value?.retry === false) trouble.value = null;
  const first = asked ?? (listed[0] && { run: listed[0].name, graph: null });
  if (settings.value.run === null && first) update(first);
  // `tb-varhide show` was started again, on something else.
  else if (before !== null && asked && isNewStart) openGraph(asked.run, asked.graph, asked.against ?? null);
  else followChosenRun(before, listed);
}

let latestRequest = 0;

export async function refreshRuns(): Promise<void> {
  const number = ++latestRequest;
  const list = await requestJson<RunList>(routeUrl("runs"));
  if (number === latestRequest) accept(list);
}

function recover(): void {
  offline.value = false;
  recoveries.value += 1;
  if (!trouble.value?.unanswered) return;
  if (trouble.value.retry) redraw();
  else trouble.value = null;
}

/** `unmended` is how many requests had found no server a pause ago, so that a message stays to be read. */
async function poll(mended: number, unmended: number): Promise<void> {
  try {
    if (runs.value === null || !document.hidden) {
      await refreshRuns();
      if (unmended > mended) recover();
      mended = unmended;
    }
  } catch (error) {
    // Once there is a list, a restarting server is no reason to cover the picture.
    const unanswered = error instanceof Unanswered;
    if (runs.value !== null) offline.value = unanswered;
    else
      trouble.value ??= { title: "Cannot list the runs", cause: messageOf(error), retry: false, unanswered };
  }
  const missing = runs.value?.every(({ name }) => name !== settings.value.run);
  const soFar = silences.value;
  setTimeout(() => void poll(mended, soFar), missing ? POLL_WHILE_MISSING_MS : POLL_MS);
}

export function watchRuns(): void {
  void poll(0, 0);
  // A run that the URL names need not wait for the list.
  redraw();
}
