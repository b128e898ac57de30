/** Tries ever cheaper layouts until one succeeds, and remembers the answer. */
import { RecentCache } from "../RecentCache";
import type { Effort } from "./dot";
import type { Problem, Solution } from "./problem";
import { layOutInRows } from "./rows";
import { runGraphviz } from "./workerClient";

export interface Solved extends Solution {
  effort: Effort | "rows";
}

/** Past `maxSize` nodes and edges an attempt is so likely to overrun that it is not made. */
const ATTEMPTS: { effort: Effort; limitMs: number; maxSize: number }[] = [
  { effort: "full", limitMs: 4000, maxSize: 4000 },
  { effort: "quick", limitMs: 4000, maxSize: 8000 },
];

const solutions = new RecentCache<Solved>(32);

async function firstSuccess(problem: Problem, signal: AbortSignal): Promise<Solved> {
  const size = problem.nodes.length + problem.edges.length;
  for (const { effort, limitMs, maxSize } of ATTEMPTS) {
    if (size > maxSize) continue;
    const solution = await runGraphviz({ problem, effort }, limitMs, signal);
    signal.throwIfAborted();
    if (solution) return { ...solution, effort };
  }
  return { ...layOutInRows(problem), effort: "rows" };
}

export async function solve(problem: Problem, signal: AbortSignal): Promise<Solved> {
  const key = JSON.stringify(problem);
  const solved = solutions.get(key) ?? (await firstSuccess(problem, signal));
  solutions.set(key, solved);
  return solved;
}
