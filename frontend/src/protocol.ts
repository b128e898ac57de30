/**
 * What the plugin's routes take and give. Routes are relative to the bundle's own URL, which is
 * `<prefix>/data/plugin/varhide/static/index.js`. A failure is a 4xx or 500 with a `Failure` body.
 * A query too long for a URL may be POSTed as a form.
 *
 * tests/plugin/test_protocol.py holds these types to those in tb_varhide/view/: change both together.
 */
import type { ValuesOf } from "./state/fieldKinds";
import type { VIEW_SWITCHES } from "./switches";

/** Addresses a box. It is opaque, and stays the same when a switch renames the box. */
export type BoxKey = string & { readonly isBoxKey: true };

/** Scopes by their original names. */
export type ScopeFold = [call: string, module: string];

export interface Failure {
  error: string;
}

/** GET runs. Reads no graph. `version` changes when the run logs a graph again. */
export interface RunList {
  runs: { name: string; version: string; dropped: boolean }[];
  /** The graph that `tb-varhide show` or `demo` asks the tab to open on. */
  start: { run: string; graph: string | null; foldScopes?: ScopeFold[]; against?: string } | null;
}

/** GET graphs?run=. The default graph is first. */
export interface GraphList {
  graphs: { name: string; kind: "ops" | "layers" | "weights"; nodes: number }[];
  warnings: string[];
}

/**
 * POST upload?name=<file name> with the file as the body; or with a multipart form whose `file` parts are named
 * by their paths within the drop. The runs are then listed by `runs`.
 */
export interface Uploaded {
  /** The first of `runs`. */
  run: string;
  runs: string[];
  /** Why files or folders were left out. */
  problems: string[];
}

/**
 * Sent as JSON in the `state` parameter of view, details, search and download, beside `run` and
 * `graph` (omitted: the default). Every field may be left out, and is then empty or as in switches.ts.
 */
export interface ViewState extends ValuesOf<typeof VIEW_SWITCHES> {
  /** Folds that no variable proves, as with `--fold-scope`. */
  foldScopes: ScopeFold[];
  hiddenOps: string[];
  hiddenBoxes: BoxKey[];
  /** Keys that the user opened or closed; all other boxes are as the first picture has them. */
  opened: BoxKey[];
  closed: BoxKey[];
  /** The page, from 0, that each open stack shows. */
  pages: Record<BoxKey, number>;
  /** Draw only the inside of this box. */
  focus: BoxKey | null;
  /** The boxes around it are opened, whatever `closed` says. */
  selected: BoxKey | null;
  /** Light up what feeds the selection, or what it feeds. */
  trace: "upstream" | "downstream" | null;
  /** The key of a module or variable of the report: light up its calls or uses, draw its hidden edges. */
  highlight: BoxKey | null;
}

export type BoxKind =
  | "op"
  | "input"
  | "output"
  | "layer" // one call of a Keras layer, in a layer graph
  | "variable" // drawn only while variable edges are shown or highlighted
  | "scope"
  | "function" // a call op, which opens on its body
  | "module" // holds the calls of a folded module
  | "block" // layers of a flat model that belong together
  | "group" // ops without weights, gathered in one box
  | "stack" // a long series, which opens a page at a time
  | "more" // the members of an open stack before or after its page
  | "junction" // where many paths meet in something hidden
  | "outside"; // a neighbour of the focused box

export interface Chip {
  kind: "weight" | "state" | "constant";
  text: string;
  shared: boolean;
}

/** A number that boxes can be coloured by. With `measure` in its state, a view's boxes carry that one. */
export type Measure = "parameters" | "flops" | "memory" | "gradient";

export interface Amount {
  value: number;
  text: string;
}

export type Family =
  | "attention" | "convolution" | "recurrent" | "embedding" | "normalization"
  | "pooling" | "dropout" | "dense" | "activation" | "shape";

export interface Box {
  key: BoxKey;
  /** The full name, for `data-name`. */
  name: string;
  label: string;
  /** A second line: the op type, layer class or size, such as "25.6M parameters". */
  caption: string;
  kind: BoxKind;
  /** The key of the open box around it. A parent comes before its children. */
  parent: BoxKey | null;
  /** null: it has no inside. */
  open: boolean | null;
  /** "call 2 of 3", "x3", "shares weights". */
  badge: string | null;
  /** Boxes that share weights have one number, and so one colour. */
  module: number | null;
  op: string | null;
  /** null when unknown or mixed. */
  device: string | null;
  chips: Chip[];
  /** On an open stack. */
  page: { index: number; count: number } | null;
  /** On a "more" box: the page of its parent that a click turns to. */
  turnsTo: number | null;
  /** Part of the trace or highlight. */
  lit: boolean;
  /** A line under the caption, such as a layer's output shape and parameters, or "". */
  detail: string;
  /** The few settings that matter, such as "3×3 /2, 64, relu", or "". */
  gist: string;
  /** Its kind of layer. */
  family: Family | null;
  amount: Amount | null;
  /** Which call of its module it is, from 1. Parallel calls are laid out in this order. */
  call: number | null;
  /** It stands for this many like blocks, each with its own weights. */
  repeats: number | null;
  /** The share of its parameters that is frozen, from 0 to 1; null when it has none, or it is not known. */
  frozen: number | null;
  /** The names of the optimizers that update its weights. */
  optimizers: string[];
  /**
   * In a later block of a row: its like in the first block. `opened`, `closed` and `pages` name that one for
   * both, so that turning a page keeps the depth.
   */
  twin: BoxKey | null;
  /** The gravest finding about its weights: "does not train", "in part: unused". */
  finding: string | null;
  /** What holds for all its weights and takes the place of "frozen": "follows", "zero gradient". */
  verdict: string | null;
  /** In a comparison. "inside": something in it changed. A removed box is no part of the graph. */
  change: "added" | "removed" | "changed" | "inside" | null;
  /** How it changed, or "". */
  changeNote: string;
}

export interface Arrow {
  /** Keys of boxes that are not open. */
  source: BoxKey;
  target: BoxKey;
  /** A "copy" goes from weights to their copy or moving average. Its ends may be open boxes. */
  kind: "data" | "variable" | "control" | "copy";
  /** A shape such as "?x224x224x3", a count such as "100 tensors", or "". */
  label: string;
  count: number;
  /** It runs through boxes that the user hid. */
  bridged: boolean;
  /** It joins a hub: leave it out of the layout and draw it afterwards, faintly. */
  hub: boolean;
  /** It joins a removed box. */
  removed: boolean;
  lit: boolean;
}

/** GET view */
export interface View {
  graph: string;
  /**
   * Identifies what the run holds. Sent back as the parameter `content`, it spares the server reading the run, and
   * the other routes then fail with 409 sooner than answer for another graph.
   */
  content: string;
  /** As in `RunList`. */
  version: string;
  boxes: Box[];
  arrows: Arrow[];
  /** The key of the box that stands for the selection now. */
  selected: BoxKey | null;
  /** The name of the variable that is selected, if it is one. `selected` is then a box that takes it, or null. */
  variable: string | null;
  /** From the outermost box to the focused one. */
  breadcrumbs: { key: BoxKey; label: string; module: number | null }[];
  /** What is hidden, each with the part of the state that brings it back. */
  hidden: { text: string; undo: Partial<ViewState> }[];
  /** Such as "no variables found" or a fold that was skipped. */
  notes: string[];
  /** The graph's op types, commonest first. */
  opTypes: { op: string; count: number }[];
  /** With the parameter `against=<run>`, which all routes of a picture take: what changed since that run. */
  changes: { lines: Link[]; more: number; notCompared: string[] } | null;
}

export interface Link {
  /** Goes into `selected`; null when the target is hidden or missing. */
  key: BoxKey | null;
  name: string;
  note: string;
  /** On a hit that is hidden: the change that shows and selects it. */
  shownBy: { text: string; undo: Partial<ViewState> } | null;
}

/** GET details, for `state.selected`. */
export interface Details {
  name: string;
  /** Op, original name, device, shapes and the like, in the order to show them. */
  facts: { label: string; value: string }[];
  attrs: { label: string; value: string }[];
  /** Inputs, Outputs, Hidden variables, Calls and the like. `more` counts the links left off. */
  lists: { title: string; links: Link[]; more: number }[];
  /** For a variable: the key that lights up its uses. */
  highlight: BoxKey | null;
}

/** GET hide, for `state.selected`. It changes nothing. */
export interface ToHide {
  /** Goes into `hiddenBoxes`, and keeps standing for what the box holds now. */
  key: BoxKey;
}

/**
 * GET search?query=: a regular expression, or plain text where it is not one.
 * An empty query has no hits, and makes the server index the names for the next one.
 */
export interface Hits {
  hits: Link[];
  total: number;
  /** Counting stopped at `total`. */
  atLeast: boolean;
}

/**
 * GET sharing?run=&graph=: the report of `tb-varhide inspect`, worded for the panel. With `filter=<text>` or
 * `shared=true` it has only the rows that pass, and with `limit=<n>` at most that many rows and findings.
 */
export interface Sharing {
  summary: string[];
  /** What the analysis cannot see into. */
  blindSpots: string[];
  /** Before `limit`: all rows, those that pass, and all findings. */
  counts: { rows: number; matches: number; findings: number };
  /** What trains. The title is empty where there is nothing to say. Each `key` here goes into `highlight`. */
  training: { title: string; lines: { key: BoxKey; text: string }[]; notes: string[] };
  findings: { key: BoxKey; title: string; evidence: string[] }[];
  /** A tree in reading order. `key` goes into `highlight`. */
  rows: {
    key: BoxKey;
    kind: "module" | "variable";
    depth: number;
    name: string;
    label: string;
    note: string;
    shared: boolean;
    /** It is meant to train, and does not. */
    leftOut: boolean;
    /** The modules that use its weights without owning them. */
    borrowers: string[];
  }[];
}

/** GET histograms?run=&variable=<its name>: what the run, or `train` below it, has logged of a variable. */
export interface Histograms {
  /** `values` are the least, the 16th, 50th and 84th percentile, and the most. */
  series: { run: string; tag: string; steps: { step: number; values: number[] }[] }[];
}

// GET download?format=pbtxt|pb gives the graph as `tb-varhide rewrite` writes it for the state's switches.
// With format=html, and optionally direction= and colourBy=, it gives the page that `tb-varhide draw` writes.
