/** Requests to the plugin's routes. */
import type { Failure } from "./protocol";
import { changedViewState, type Settings } from "./state/settings";

type Query = Record<string, string | null>;

export function routeUrl(route: string, query: Query = {}): string {
  const url = new URL(`../${route}`, import.meta.url);
  for (const [name, value] of Object.entries(query)) {
    if (value !== null) url.searchParams.set(name, value);
  }
  return url.href;
}

/** The URL of a route that answers for one run, graph and view state. */
export function stateUrl(route: string, settings: Settings, query: Query = {}): string {
  const state = JSON.stringify(changedViewState(settings));
  return routeUrl(route, { run: settings.run, graph: settings.graph, state, ...query });
}

async function causeOf(response: Response): Promise<string> {
  // A proxy, or TensorBoard itself, may fail with a body that is not ours.
  const body = (await response.json().catch(() => null)) as Partial<Failure> | null;
  return body?.error ?? `TensorBoard answered ${response.status} ${response.statusText}.`;
}

export async function request(url: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetch(url, init).catch((cause: unknown) => {
    throw new Error("TensorBoard does not answer. Is it still running?", { cause });
  });
  if (!response.ok) throw new Error(await causeOf(response));
  return response;
}

export async function requestJson<T>(url: string, init?: RequestInit): Promise<T> {
  return (await (await request(url, init)).json()) as T;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
