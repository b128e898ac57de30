/** Work that takes time: it shows its progress, can be cancelled, and names the cause of a failure. */
import { signal, type Signal } from "@preact/signals";
import { messageOf, Unanswered } from "../api";
import { trouble, type Trouble } from "./store";

export interface Task {
  stage: Signal<string>;
  controller: AbortController;
}

export const tasks = signal<Task[]>([]);

/** The task is listed before this returns, so that the canvas is busy from the change itself. */
export function startTask(
  stage: string,
  failure: Omit<Trouble, "cause">,
  work: (task: Task) => Promise<void>,
): Task {
  const task = { stage: signal(stage), controller: new AbortController() };
  tasks.value = [...tasks.value, task];
  void work(task)
    .catch((error: unknown) => {
      if (task.controller.signal.aborted) return;
      trouble.value = { ...failure, cause: messageOf(error), unanswered: error instanceof Unanswered };
    })
    .finally(() => (tasks.value = tasks.value.filter((other) => other !== task)));
  return task;
}
