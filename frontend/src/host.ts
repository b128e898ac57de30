/** What the app runs in: TensorBoard, unless offline/ has put an HTML file in its place. */
import type { Settings } from "./state/settings";

interface Host {
  isFile: boolean;
  /** The routes and the other files of the bundle are relative to it. */
  bundleUrl: string;
  fetch: (url: string, init: RequestInit) => Promise<Response>;
  layoutWorker: () => Worker;
  canChange: (setting: keyof Settings) => boolean;
}

export const host: Host = {
  isFile: false,
  bundleUrl: import.meta.url,
  fetch: (url, init) => fetch(url, init),
  layoutWorker: () => new Worker(new URL("worker.js", host.bundleUrl), { type: "module" }),
  canChange: () => true,
};

export function canApply(change: Partial<Settings>): boolean {
  return (Object.keys(change) as (keyof Settings)[]).every(host.canChange);
}
