/** Files in and out. */
import { request, requestJson, routeUrl, stateUrl } from "../api";
import { pictureAsPng, pictureAsSvg } from "../canvas/snapshot";
import type { Uploaded } from "../protocol";
import { openGraph } from "./actions";
import { refreshRuns } from "./runs";
import { trouble, type Shown } from "./store";
import { startTask } from "./tasks";

export type Format = "svg" | "png" | "pbtxt" | "pb";

const DOWNLOAD_START_MS = 60_000;

export function openFile(file: File): void {
  trouble.value = null;
  startTask(`Reading ${file.name}`, { title: `Cannot open ${file.name}`, retry: false }, async (task) => {
    const { signal } = task.controller;
    const url = routeUrl("upload", { name: file.name });
    const { run } = await requestJson<Uploaded>(url, { method: "POST", body: file, signal });
    await refreshRuns();
    signal.throwIfAborted();
    openGraph(run, null);
  });
}

async function contents(format: Format, { picture, settings }: Shown, signal: AbortSignal): Promise<Blob> {
  if (format === "svg") return pictureAsSvg(picture.bounds);
  if (format === "png") return pictureAsPng(picture.bounds);
  return (await request(stateUrl("download", settings, { format }), { signal })).blob();
}

export function download(format: Format, current: Shown): void {
  const stem = current.settings.run?.replace(/[^\p{L}\p{N}.-]+/gu, "_").replace(/^[._]+/, "") || "graph";
  const name = `${stem}.varhide.${format}`;
  startTask(`Writing ${name}`, { title: `Cannot write ${name}`, retry: false }, async (task) => {
    const blob = await contents(format, current, task.controller.signal);
    task.controller.signal.throwIfAborted();
    const link = document.createElement("a");
    link.download = name;
    link.href = URL.createObjectURL(blob);
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_START_MS);
  });
}
