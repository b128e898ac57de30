/** Requests to the plugin's routes. */
import { signal } from "@preact/signals";
import { host } from "./host";
import { isMeasure } from "./look";
import type { Failure } from "./protocol";
import { changedViewState, type Settings } from "./state/settings";
import type { Shown } from "./state/store";

type Query = Record<string, string | null>;

// Proxies commonly refuse a request line above 8 kB.
const LONGEST_URL = 7000;
const OUTDATED = 409;

export class Unanswered extends Error {}

/** The run holds another graph than the one that was asked about. */
export class Outdated extends Error {}

/** Counts the requests that found no server. */
export const silences = signal(0);

export function routeUrl(route: string, query: Query = {}): string {
  const url = new URL(`../${route}`, host.bundleUrl);
  for (const [name, value] of Object.entries(query)) {
    if (value !== null) url.searchParams.set(name, value);
  }
  return url.href;
}

/** The URL of a route that answers for one run, graph and view state. */
export function stateUrl(route: string, settings: Settings, query: Query = {}): string {
  const state = JSON.stringify({
    ...changedViewState(settings),
    ...(isMeasure(settings.colourBy) && { measure: settings.colourBy }),
  });
  return routeUrl(route, {
    run: settings.run,
    graph: settings.graph,
    against: settings.against,
    state,
    ...query,
  });
}

/** The URL of a route that answers for the very graph of a picture, or not at all. */
export function pictureUrl(route: string, { settings, picture }: Shown, query: Query = {}): string {
  return stateUrl(route, settings, { content: picture.view.content, ...query });
}

async function causeOf(response: Response): Promise<string> {
  // A proxy, or TensorBoard itself, may fail with a body that is not ours.
  const body = (await response.json().catch(() => null)) as Partial<Failure> | null;
  return body?.error ?? `TensorBoard answered ${response.status} ${response.statusText}.`;
}

function send(url: string, init: RequestInit): Promise<Response> {
  if (url.length <= LONGEST_URL || init.body) return host.fetch(url, init);
  const [route = url] = url.split("?", 1);
  return host.fetch(route, { ...init, method: "POST", body: new URL(url).searchParams });
}

export async function request(url: string, init: RequestInit = {}): Promise<Response> {
  const response = await send(url, init).catch((cause: unknown) => {
    init.signal?.throwIfAborted();
    silences.value += 1;
    throw new Unanswered("TensorBoard does not answer. Is it still running?", { cause });
  });
  if (response.ok) return response;
  throw new (response.status === OUTDATED ? Outdated : Error)(await causeOf(response));
}

export async function requestJson<T>(url: string, init?: RequestInit): Promise<T> {
  return (await (await request(url, init)).json()) as T;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
