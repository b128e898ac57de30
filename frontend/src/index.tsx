import { render as mount } from "preact";
import { App } from "./App";
import { keepViewpointCurrent } from "./canvas/following";
import { startLayoutWorker } from "./layout/workerClient";
import { declareColours } from "./look";
import { watchRuns } from "./state/runs";
import { followParentTheme } from "./state/theme";
import { keepUrlCurrent } from "./state/url";

function loadStyles(): Promise<unknown> {
  const link = document.createElement("link");
  link.rel = "stylesheet";
  link.href = new URL("index.css", import.meta.url).href;
  document.head.append(link);
  return new Promise((resolve) => (link.onload = link.onerror = resolve));
}

/** TensorBoard calls this in the tab's iframe. */
export async function render(): Promise<void> {
  document.title = "Model graph";
  document.documentElement.lang = "en";
  declareColours();
  followParentTheme();
  keepUrlCurrent();
  keepViewpointCurrent();
  // The view, Graphviz and the styles load side by side: all three hold up the first picture.
  watchRuns();
  startLayoutWorker();
  await loadStyles();
  mount(<App />, document.body.appendChild(document.createElement("div")));
}
