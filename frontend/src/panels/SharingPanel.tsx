import { useState } from "preact/hooks";
import { routeUrl } from "../api";
import { SHARED_MARK } from "../layout/face";
import type { Sharing } from "../protocol";
import { highlight } from "../state/actions";
import { settings, shown } from "../state/store";
import { Checkbox } from "./fields";
import { Name } from "./Name";
import { Panel } from "./Panel";
import { useAnswer } from "./useAnswer";

const ROWS_AT_A_TIME = 200;
const INDENT_PX = 12;

function Row({ row, flat }: { row: Sharing["rows"][number]; flat: boolean }) {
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
        {row.shared && <span class="tag">{SHARED_MARK} shared</span>} <span class="muted">{row.note}</span>
      </button>
    </li>
  );
}

function Rows({ rows }: { rows: Sharing["rows"] }) {
  const [filter, setFilter] = useState("");
  const [onlyShared, setOnlyShared] = useState(false);
  const [limit, setLimit] = useState(ROWS_AT_A_TIME);
  const wanted = filter.trim().toLowerCase();
  const matches = rows.filter(
    ({ name, note, shared }) => (shared || !onlyShared) && `${name} ${note}`.toLowerCase().includes(wanted),
  );
  // Without its parents a row's short label says too little, so a filtered list shows full names.
  const flat = matches.length < rows.length;
  return (
    <>
      <div class="filter">
        <input
          type="search"
          aria-label="Filter modules and variables"
          placeholder="Filter modules and variables"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <Checkbox label="Shared only" checked={onlyShared} onChange={setOnlyShared} />
      </div>
      <ul class="rows">
        {matches.slice(0, limit).map((row) => (
          <Row key={`${row.kind} ${row.key}`} row={row} flat={flat} />
        ))}
      </ul>
      {matches.length === 0 && <p class="muted">Nothing matches</p>}
      {matches.length > limit && (
        <button onClick={() => setLimit(limit + ROWS_AT_A_TIME)}>
          Show more ({(matches.length - limit).toLocaleString("en")} left)
        </button>
      )}
    </>
  );
}

function Report({ summary, findings, rows }: Sharing) {
  return (
    <>
      {summary.map((line) => (
        <p>{line}</p>
      ))}
      {findings.map(({ title, evidence }) => (
        <details class="finding warning">
          <summary>{title}</summary>
          <ul>
            {evidence.map((line) => (
              <li>{line}</li>
            ))}
          </ul>
        </details>
      ))}
      {rows.length > 0 && <Rows rows={rows} />}
    </>
  );
}

export function SharingPanel({ onClose }: { onClose: () => void }) {
  const drawn = shown.value?.settings;
  const url = drawn ? routeUrl("sharing", { run: drawn.run, graph: drawn.graph }) : null;
  const { value, error, pending } = useAnswer<Sharing>(url);
  return (
    <Panel name="Sharing" title="Sharing" onClose={onClose}>
      {url === null && <p class="muted">No graph is drawn.</p>}
      {pending && <p class="muted">Finding who uses each variable…</p>}
      {!pending && error && <p class="warning">{error}</p>}
      {!pending && value && <Report {...value} />}
    </Panel>
  );
}
