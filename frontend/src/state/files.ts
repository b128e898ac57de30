/** Files in and out. */
import { pictureUrl, request, requestJson, routeUrl } from "../api";
import { pictureAsPng, pictureAsSvg } from "../canvas/snapshot";
import type { Uploaded } from "../protocol";
import { openGraph } from "./actions";
import { leftOutText, type Drop } from "./dropped";
import { refreshRuns } from "./runs";
import { trouble, type Shown } from "./store";
import { startTask } from "./tasks";

export type Format = "svg" | "png" | "html" | "pbtxt" | "pb";

const DOWNLOAD_START_MS = 60_000;

/** `name` is what the user would call all of `files`. */
export function openFiles(name: string, files: Drop | Promise<Drop>): void {
  trouble.value = null;
  startTask(`Reading ${name}`, { title: `Cannot open ${name}`, retry: false }, async (task) => {
    const { signal } = task.controller;
    const body = new FormData();
    const drop = await files;
    for (const { path, read } of drop.sent) body.append("file", await read(), path);
    if (!body.has("file"))
      throw new Error(`It holds no event file, saved model or graph. ${leftOutText(drop)}`);
    const uploaded = await requestJson<Uploaded>(routeUrl("upload", { name }), {
      method: "POST",
      body,
      signal,
    });
    await refreshRuns();
    signal.throwIfAborted();
    openGraph(uploaded.run, null);
    const cause = [...uploaded.problems, leftOutText(drop)].join("\n").trim();
    if (cause) trouble.value = { title: "Some files were left out", cause, retry: false };
  });
}

async function contents(format: Format, current: Shown, signal: AbortSignal): Promise<Blob> {
  if (format === "svg") return pictureAsSvg(current);
  if (format === "png") return pictureAsPng(current);
  const { direction, colourBy } = current.settings;
  return (await request(pictureUrl("download", current, { format, direction, colourBy }), { signal })).blob();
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
