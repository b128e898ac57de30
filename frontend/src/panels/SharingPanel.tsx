import { useState } from "preact/hooks";
import { routeUrl } from "../api";
import { LOOK } from "../look";
import type { Sharing } from "../protocol";
import { filterSharing, highlight } from "../state/actions";
import { settings, shown, type Shown } from "../state/store";
import { Checkbox } from "./fields";
import { Name } from "./Name";
import { Panel } from "./Panel";
import { useAnswer } from "./useAnswer";

const ROWS_AT_A_TIME = 200;
const TYPING_PAUSE_MS = 80;
const NAMED_BORROWERS = 3;
const INDENT_PX = 12;

type SharingRow = Sharing["rows"][number];

/** Those that the filter found come first, so that the row shows why it is listed. */
function borrowersOf({ borrowers }: SharingRow, filter: string): string {
  const found = borrowers.filter((name) => name.toLowerCase().includes(filter.trim().toLowerCase()));
  const named = [...new Set([...found, ...borrowers])].slice(0, NAMED_BORROWERS).join(", ");
  return borrowers.length > NAMED_BORROWERS
    ? `${named} and ${borrowers.length - NAMED_BORROWERS} more`
    : named;
}

function Row({ row, flat, filter }: { row: SharingRow; flat: boolean; filter: string }) {
  const chosen = settings.value.highlight === row.key;
  return (
    <li>
      <button
        class={`row ${row.kind}-row`}
        style={{ marginLeft: `${flat ? 0 : row.depth * INDENT_PX}px` }}
        title={row.name}
        aria-pressed={chosen}
        onClick={() => highlight(chosen ? null : row.key)}
      >
        <Name text={flat ? row.name : row.label} />{" "}
        {row.shared && <span class="tag">{LOOK.sharedSign} shared</span>}{" "}
        {row.leftOut && <span class="tag left-out">does not train</span>}{" "}
        <span class="muted">{row.note}</span>
        {flat && row.borrowers.length > 0 && (
          <span class="muted"> Borrowed by {borrowersOf(row, filter)}.</span>
        )}
      </button>
    </li>
  );
}

interface Query {
  filter: string;
  onlyShared: boolean;
  limit: number;
}

interface PartProps {
  report: Sharing;
  query: Query;
  ask: (change: Partial<Query>) => void;
}

function ShowMore({ left, query, ask }: Omit<PartProps, "report"> & { left: number }) {
  if (left <= 0) return null;
  return (
    <button onClick={() => ask({ limit: query.limit + ROWS_AT_A_TIME })}>
      Show more ({left.toLocaleString("en")} left)
    </button>
  );
}

function Rows({ report: { rows, counts }, query, ask }: PartProps) {
  // Without its parents a row's short label says too little, so a filtered list shows full names.
  const flat = counts.matches < counts.rows;
  return (
    <>
      <div class="filter">
        <input
          type="search"
          aria-label="Filter modules and variables"
          placeholder="Filter modules and variables"
          value={query.filter}
          onInput={(event) => ask({ filter: event.currentTarget.value })}
        />
        <Checkbox
          label="Shared only"
          checked={query.onlyShared}
          onChange={(onlyShared) => ask({ onlyShared })}
        />
      </div>
      <ul class="rows">
        {rows.map((row) => (
          <Row key={`${row.kind} ${row.key}`} row={row} flat={flat} filter={query.filter} />
        ))}
      </ul>
      {rows.length === 0 && <p class="muted">Nothing matches</p>}
      <ShowMore left={counts.matches - rows.length} query={query} ask={ask} />
    </>
  );
}

/** It stands first, because all that follows holds only for the rest of the model. */
function BlindSpots({ spots }: { spots: string[] }) {
  if (spots.length === 0) return null;
  return (
    <section class="blind-spots warning" aria-label="Blind spots">
      <h3>Cannot tell for part of this model</h3>
      <ul tabindex={0}>
        {spots.map((spot) => (
          <li>{spot}</li>
        ))}
      </ul>
      <p>Weights may be shared, or wrongly apart, in there. The report below covers only the rest.</p>
    </section>
  );
}

function Training({ title, lines, notes }: Sharing["training"]) {
  if (title === "") return null;
  return (
    <section aria-label="What trains">
      <h3>{title}</h3>
      <ul class="rows">
        {lines.map(({ key, text }) => {
          const chosen = settings.value.highlight === key;
          return (
            <li key={key}>
              <button class="row" aria-pressed={chosen} onClick={() => highlight(chosen ? null : key)}>
                <Name text={text} />
              </button>
            </li>
          );
        })}
      </ul>
      {notes.map((note) => (
        <p class="muted">{note}</p>
      ))}
    </section>
  );
}

/** Opening one lights its boxes, and the op that cuts their gradient. */
function Finding({ finding: { key, title, evidence } }: { finding: Sharing["findings"][number] }) {
  function light(isOpen: boolean) {
    if (isOpen) highlight(key);
    else if (settings.value.highlight === key) highlight(null);
  }
  return (
    <details class="finding warning" onToggle={(event) => light(event.currentTarget.open)}>
      <summary>{title}</summary>
      <ul>
        {evidence.map((line) => (
          <li>{line}</li>
        ))}
      </ul>
    </details>
  );
}

function Report(props: PartProps) {
  const { training, summary, findings, counts, blindSpots } = props.report;
  return (
    <>
      <BlindSpots spots={blindSpots} />
      <Training {...training} />
      {summary.map((line) => (
        <p>{line}</p>
      ))}
      {findings.map((finding) => (
        <Finding key={finding.key} finding={finding} />
      ))}
      <ShowMore left={counts.findings - findings.length} {...props} />
      {counts.rows > 0 && <Rows {...props} />}
    </>
  );
}

function GraphReport({ settings: { run, graph }, picture }: Shown) {
  const [limit, setLimit] = useState(ROWS_AT_A_TIME);
  const query = { filter: settings.value.filter, onlyShared: settings.value.onlyShared, limit };
  const ask = ({ limit: more, ...change }: Partial<Query>) => (more ? setLimit(more) : filterSharing(change));
  const filter = query.filter.trim();
  const part = { filter, shared: String(query.onlyShared), limit: String(query.limit) };
  const url = routeUrl("sharing", { run, graph, content: picture.view.content, ...part });
  const { value, error, pending } = useAnswer<Sharing>(url, filter === "" ? 0 : TYPING_PAUSE_MS);
  if (value) return <Report report={value} query={query} ask={ask} />;
  return pending ? <p class="muted">Finding who uses each variable…</p> : <p class="warning">{error}</p>;
}

export function SharingPanel({ onClose }: { onClose: () => void }) {
  const current = shown.value;
  const view = current?.picture.view;
  return (
    <Panel name="Sharing" title="Sharing" onClose={onClose}>
      {/* The key drops one graph's report at the moment that another is drawn. */}
      {current ? (
        <GraphReport key={`${view?.content} ${view?.graph}`} {...current} />
      ) : (
        <p class="muted">No graph is drawn.</p>
      )}
    </Panel>
  );
}
