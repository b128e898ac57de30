/** The page's end of the Graphviz worker. Graphviz cannot be interrupted, so stopping it means a new worker. */
import { host } from "../host";
import type { Solution } from "./problem";
import type { Job, Reply } from "./worker";

const LOAD_LIMIT_MS = 20_000;

let idle: Worker | undefined;

function spawn(): Worker {
  const worker = host.layoutWorker();
  worker.onerror = () => {
    if (idle === worker) idle = undefined;
  };
  return worker;
}

/** Loads Graphviz ahead of the job that will need it. */
export function startLayoutWorker(): void {
  idle ??= spawn();
}

/** Gives null when Graphviz fails, takes longer than `limitMs`, or is cancelled. */
export function runGraphviz(job: Job, limitMs: number, signal: AbortSignal): Promise<Solution | null> {
  const worker = idle ?? spawn();
  idle = undefined;
  return new Promise((resolve) => {
    const listening = new AbortController();
    const finish = (solution: Solution | null) => {
      clearTimeout(timer);
      listening.abort();
      // After a failure, Graphviz's memory is not to be trusted either.
      if (solution && !idle) idle = worker;
      else worker.terminate();
      startLayoutWorker();
      resolve(solution);
    };
    const giveUp = () => finish(null);
    const hear = ({ data }: MessageEvent<Reply>) => {
      if (data.type === "started") {
        clearTimeout(timer);
        timer = setTimeout(giveUp, limitMs);
      } else {
        finish(data.type === "solved" ? data.solution : null);
      }
    };
    let timer = setTimeout(giveUp, LOAD_LIMIT_MS);
    signal.addEventListener("abort", giveUp, { signal: listening.signal });
    worker.addEventListener("error", giveUp, { signal: listening.signal });
    worker.addEventListener("message", hear, { signal: listening.signal });
    worker.postMessage(job);
  });
}
