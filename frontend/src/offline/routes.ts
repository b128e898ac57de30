/** Answers the tab's requests from what the file holds. */
import { at } from "../collections";
import type { Failure, Hits, Sharing, View, ViewState } from "../protocol";
import { DEFAULT_VIEW_STATE } from "../state/settings";
import { Assembly } from "./assembly";
import type { Contents, SceneParts } from "./parts";

const MOST_HITS = 50;

/** A regular expression, or plain text where it is not one or finds nothing. */
function search({ findables }: SceneParts, query: string): Hits {
  const wanted = query.toLowerCase();
  let pattern: RegExp | undefined;
  try {
    pattern = new RegExp(query, "i");
  } catch {
    // It is plain text.
  }
  const matches = (text: string) => text.toLowerCase().includes(wanted) || pattern?.test(text);
  const links = findables.filter(({ texts }) => query && texts.some(matches)).map(({ link }) => link);
  links.sort((a, b) => Number(b.name === query) - Number(a.name === query));
  return { hits: links.slice(0, MOST_HITS), total: links.length, atLeast: false };
}

function sharingPart(report: Contents["sharing"], query: URLSearchParams): Sharing {
  const { rows, findings } = report;
  const [wanted, limit] = [(query.get("filter") ?? "").toLowerCase(), Number(query.get("limit") ?? Infinity)];
  const matches = rows.filter(
    ({ name, note, borrowers, shared }) =>
      [name, note, ...borrowers].some((text) => text.toLowerCase().includes(wanted)) &&
      (shared || query.get("shared") !== "true"),
  );
  const counts = { rows: rows.length, matches: matches.length, findings: findings.length };
  return { ...report, rows: matches.slice(0, limit), findings: findings.slice(0, limit), counts };
}

/** `scenes` are JSON, which is parsed when the switches first call for it. */
export function fileRoutes(contents: Contents, scenes: string[]) {
  const assemblies = new Map<number, Assembly>();

  function assemblyFor({ hideVariables, fold }: ViewState): Assembly {
    const scene =
      contents.switched.find((some) => some.hideVariables === hideVariables && some.fold === fold)?.scene ??
      0;
    const assembly = assemblies.get(scene) ?? new Assembly(JSON.parse(at(scenes, scene)) as SceneParts);
    assemblies.set(scene, assembly);
    return assembly;
  }

  function answer(route: string | undefined, query: URLSearchParams): object | undefined {
    if (route === "sharing") return sharingPart(contents.sharing, query);
    const state = {
      ...DEFAULT_VIEW_STATE,
      ...(JSON.parse(query.get("state") ?? "{}") as Partial<ViewState>),
    };
    const assembly = assemblyFor(state);
    if (route === "view")
      return { ...assembly.view(state), graph: "", content: "", version: "" } satisfies View;
    if (route === "search") return search(assembly.parts, query.get("query") ?? "");
    return route === "details" ? assembly.details(state.selected) : undefined;
  }

  return (url: string, { body }: RequestInit): Promise<Response> => {
    const { pathname, searchParams } = new URL(url);
    const found = answer(pathname.split("/").at(-1), body instanceof URLSearchParams ? body : searchParams);
    const failure: Failure = { error: "This file does not hold that." };
    return Promise.resolve(new Response(JSON.stringify(found ?? failure), { status: found ? 200 : 404 }));
  };
}
