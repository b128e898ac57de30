import { routeUrl } from "../api";
import type { GraphList } from "../protocol";
import { openGraph } from "../state/actions";
import { runs, settings, shown, trouble } from "../state/store";
import { Choice } from "./fields";
import { useAnswer } from "./useAnswer";

const NO_RUN = "";

function describe({ name, kind, nodes }: GraphList["graphs"][number]): string {
  return `${name} (${nodes.toLocaleString("en")} ${kind})`;
}

export function Pickers() {
  const { run, graph, against } = settings.value;
  const names = runs.value?.map(({ name }) => name) ?? [];
  const others = [...new Set([...names, against ?? NO_RUN])].filter(
    (name) => name !== run && name !== NO_RUN,
  );
  const listed = runs.value?.find(({ name }) => name === run);
  // The list waits for the picture, so that the two do not compete for the server.
  const content = shown.value?.settings.run === run ? shown.value.picture.view.content : null;
  // Without a picture only the version tells that the list is worth asking for again.
  const query = { run, against, content, version: content === null ? (listed?.version ?? null) : null };
  const url = listed && (content !== null || trouble.value) ? routeUrl("graphs", query) : null;
  const answer = useAnswer<GraphList>(url);
  const list = answer.pending ? undefined : answer.value;
  return (
    <section class="pickers">
      <Choice
        label="Run"
        value={run}
        options={(listed || run === null ? names : [run, ...names]).map((name) => [name, name])}
        onChange={(name) => openGraph(name, null)}
      />
      <Choice
        label="Graph"
        value={graph ?? list?.graphs[0]?.name ?? null}
        options={list?.graphs.map((entry) => [entry.name, describe(entry)]) ?? []}
        onChange={(name) => {
          if (run !== null) openGraph(run, name);
        }}
      />
      {(names.length > 1 || against !== null) && (
        <Choice
          label="Since"
          value={against ?? NO_RUN}
          options={[[NO_RUN, "Compare with…"], ...others.map((name) => [name, name] as const)]}
          onChange={(name) => {
            if (run !== null) openGraph(run, graph, name === NO_RUN ? null : name);
          }}
        />
      )}
      {list?.warnings.map((warning) => (
        <p class="warning">{warning}</p>
      ))}
    </section>
  );
}
