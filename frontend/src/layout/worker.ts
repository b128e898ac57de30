/** Runs Graphviz off the page's thread. */
import { instance } from "@viz-js/viz";
import { readSolution, writeDot, type Effort } from "./dot";
import type { Problem, Solution } from "./problem";

export interface Job {
  problem: Problem;
  effort: Effort;
}

export type Reply = { type: "started" } | { type: "solved"; solution: Solution } | { type: "failed" };

const graphviz = instance();

function reply(message: Reply): void {
  self.postMessage(message);
}

self.onmessage = async ({ data: { problem, effort } }: MessageEvent<Job>) => {
  try {
    const viz = await graphviz;
    reply({ type: "started" });
    const output = viz.renderString(writeDot(problem, effort), { format: "json0" });
    reply({ type: "solved", solution: readSolution(JSON.parse(output) as object, problem) });
  } catch {
    reply({ type: "failed" });
  }
};
