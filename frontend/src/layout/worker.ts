/** Runs Graphviz off the page's thread. */
import { instance } from "@viz-js/viz";
import type { Effort } from "./dot";
import type { Problem, Solution } from "./problem";
import { layOut } from "./nested";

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
    reply({ type: "solved", solution: layOut(problem, effort, viz) });
  } catch {
    reply({ type: "failed" });
  }
};
