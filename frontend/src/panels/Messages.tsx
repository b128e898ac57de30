/** What the canvas says when it has no picture, or when work or trouble stands before the next one. */
import { useEffect, useState } from "preact/hooks";
import { openGraph } from "../state/actions";
import { cancel, redraw, update } from "../state/drawing";
import { changedViewState, DEFAULT_VIEW_STATE } from "../state/settings";
import { goneRun, runs, settings, shown, start, trouble, type Trouble } from "../state/store";
import { tasks } from "../state/tasks";

const HOW_TO_LOG: [when: string, code: string][] = [
  ["A Keras model, at any time", "tb_varhide.log_model(model, logdir)"],
  ["While it trains", "model.fit(..., callbacks=[tb_varhide.GraphLogger(logdir)])"],
  ["A PyTorch module", 'tb_varhide.log_model(module, "logs", example)'],
  ["With PyTorch's own writer", 'SummaryWriter("logs").add_graph(module, example)'],
  [
    "A tf.function",
    "with tf.summary.create_file_writer(logdir).as_default():\n    tf.summary.graph(step.get_concrete_function(x).graph)",
  ],
];

function HowToLog() {
  return (
    <div class="notice card">
      <h2>No graph has been logged here yet</h2>
      {HOW_TO_LOG.map(([when, code]) => (
        <>
          <p class="muted">{when}</p>
          <pre>{code}</pre>
        </>
      ))}
      <p>It will appear here by itself. You can also drop a file on this tab.</p>
    </div>
  );
}

function TroubleNotice({ title, cause, retry }: Trouble) {
  const customised =
    Object.keys(changedViewState(settings.value)).length > 0 || settings.value.graph !== null;
  return (
    <div class="notice card trouble" role="alert">
      <h2>{title}</h2>
      <p>{cause}</p>
      <div class="actions">
        {retry && <button onClick={redraw}>Try again</button>}
        {retry && customised && (
          <button onClick={() => update({ ...DEFAULT_VIEW_STATE, graph: null })}>Reset the view</button>
        )}
        {!retry && <button onClick={() => (trouble.value = null)}>Dismiss</button>}
      </div>
    </div>
  );
}

function NothingToDraw({ hidden }: { hidden: boolean }) {
  return (
    <div class="notice card">
      <h2>Nothing to draw</h2>
      <p>
        {hidden ? "All of this graph is hidden. The line below brings it back." : "This graph has no ops."}
      </p>
    </div>
  );
}

function whyMissing(run: string): [title: string, advice: string] {
  if (goneRun.value?.name !== run) {
    return [
      `There is no run ${run}`,
      "If TensorBoard has yet to read it, it will appear here by itself. If it was a dropped file, drop it again.",
    ];
  }
  const advice = goneRun.value.dropped
    ? "TensorBoard was restarted, or newer drops took its place. Drop it again."
    : "TensorBoard no longer has a graph in this run. Pick another run, or log it again and it will come back.";
  return [`${run} is gone`, advice];
}

function MissingRun({ run }: { run: string }) {
  const [title, advice] = whyMissing(run);
  const other = start.value ?? (runs.value?.[0] && { run: runs.value[0].name, graph: null });
  return (
    <div class="notice card trouble" role="alert">
      <h2>{title}</h2>
      <p>{advice}</p>
      {other && other.run !== run && (
        <div class="actions">
          <button onClick={() => openGraph(other.run, other.graph)}>Open {other.run}</button>
        </div>
      )}
    </div>
  );
}

export function Notice() {
  const { run } = settings.value;
  const isMissing = run !== null && !shown.value && runs.value?.every(({ name }) => name !== run);
  // That the run is missing explains a failure to draw it, but not one to open a file.
  if (isMissing && tasks.value.length === 0 && trouble.value?.retry !== false)
    return <MissingRun run={run} />;
  if (trouble.value) return <TroubleNotice {...trouble.value} />;
  if (tasks.value.length > 0) return null;
  const view = shown.value?.picture.view;
  if (view) return view.boxes.length === 0 ? <NothingToDraw hidden={view.hidden.length > 0} /> : null;
  if (runs.value === null) return <p class="notice muted">Looking for graphs…</p>;
  return run === null ? <HowToLog /> : <TroubleNotice title="Nothing is drawn" cause="" retry />;
}

function Elapsed() {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setSeconds((count) => count + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return seconds > 0 ? <span class="muted">{seconds} s</span> : null;
}

export function Progress() {
  const task = tasks.value.at(-1);
  if (!task) return null;
  return (
    <div class="progress card">
      <span class="spinner" role="progressbar" aria-label="Progress" />
      <span role="status">{task.stage.value}…</span>
      <Elapsed />
      <button onClick={cancel}>Cancel</button>
    </div>
  );
}
