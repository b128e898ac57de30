/** The tab in an HTML file, which tb_varhide/drawing/page.py writes. */
import { render } from "preact";
import { App } from "../App";
import { keepViewpointCurrent } from "../canvas/following";
import { host } from "../host";
import { startLayoutWorker } from "../layout/workerClient";
import { declareColours } from "../look";
import { update } from "../state/drawing";
import type { Settings } from "../state/settings";
import { runs, settings } from "../state/store";
import { keepUrlCurrent } from "../state/url";
import type { Contents } from "./parts";
import { fileRoutes } from "./routes";

/** These would take a server. */
const FIXED: (keyof Settings)[] = [
  "hideControl",
  "hideTraining",
  "hiddenOps",
  "hiddenBoxes",
  "foldScopes",
  "focus",
  "trace",
];

function unpack(id: string): Promise<string> {
  const packed = atob(document.getElementById(id)?.textContent ?? "");
  const bytes = new Uint8Array(packed.length).map((_, index) => packed.charCodeAt(index));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

function followSystemTheme(): void {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const follow = () => document.documentElement.classList.toggle("dark", dark.matches);
  dark.addEventListener("change", follow);
  follow();
}

async function start(): Promise<void> {
  declareColours();
  followSystemTheme();
  const [data, worker] = await Promise.all([unpack("parts"), unpack("worker")]);
  const [first = "", ...scenes] = data.split("\n");
  const contents = JSON.parse(first) as Contents;
  const workerUrl = URL.createObjectURL(new Blob([worker], { type: "text/javascript" }));
  host.isFile = true;
  host.bundleUrl = "file:///static/";
  host.fetch = fileRoutes(contents, scenes);
  // A page that has no origin may not start a module as a worker.
  host.layoutWorker = () => new Worker(workerUrl);
  host.canChange = (setting) => !FIXED.includes(setting);

  startLayoutWorker();
  // Under a notebook's cell, the address is the notebook's.
  if (window.parent === window) keepUrlCurrent();
  keepViewpointCurrent();
  runs.value = [{ name: contents.name, version: "", dropped: false }];
  const { direction, colourBy } = contents.style;
  const isLinked = settings.value.run !== null;
  update({ ...(!isLinked && { ...contents.start, direction, colourBy }), run: contents.name });
  render(<App />, document.body.appendChild(document.createElement("div")));
}

start().catch((error: unknown) => {
  document.body.append(`This file is damaged, or the browser is too old for it: ${String(error)}`);
});
