/** Views from the server. They are kept under the graph's content, which only the server can vouch for. */
import { requestJson, stateUrl } from "../api";
import type { View } from "../protocol";
import { RecentCache } from "../RecentCache";
import type { Settings } from "./settings";

interface Vouched extends Pick<View, "content" | "version"> {
  run: string | null;
}

const views = new RecentCache<View>(32);
let vouched: Vouched | undefined;

/** Makes the server look afresh at what the run holds. */
export function doubtContent(): void {
  vouched = undefined;
}

export function isContentVouchedFor(): boolean {
  return vouched !== undefined;
}

function cacheKey(wanted: Settings, { content, version }: Vouched): string {
  return stateUrl("view", wanted, { content, version });
}

export async function fetchView(wanted: Settings, signal: AbortSignal): Promise<View> {
  if (vouched?.run !== wanted.run) doubtContent();
  const kept = vouched && views.get(cacheKey(wanted, vouched));
  const url = stateUrl("view", wanted, { content: vouched?.content ?? null });
  const view = await (kept ?? requestJson<View>(url, { signal }));
  signal.throwIfAborted();
  vouched = { run: wanted.run, content: view.content, version: view.version };
  views.set(cacheKey(wanted, vouched), view);
  return view;
}
