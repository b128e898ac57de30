import { useState } from "preact/hooks";
import { setOpHidden } from "../state/actions";
import { settings, shown } from "../state/store";
import { Checkbox } from "./fields";

export function OpTypes() {
  const [filter, setFilter] = useState("");
  const { hiddenOps } = settings.value;
  const wanted = filter.trim().toLowerCase();
  const types = shown.value?.picture.view.opTypes.filter(({ op }) => op.toLowerCase().includes(wanted)) ?? [];
  return (
    <details>
      <summary>Hide op types{hiddenOps.length > 0 && ` (${hiddenOps.length})`}</summary>
      <input
        type="search"
        aria-label="Filter op types"
        placeholder="Filter"
        value={filter}
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <ul class="op-types">
        {types.map(({ op, count }) => (
          <li key={op}>
            <Checkbox
              label={op}
              checked={hiddenOps.includes(op)}
              onChange={(hide) => setOpHidden(op, hide)}
            />
            <span class="muted">{count.toLocaleString("en")}</span>
          </li>
        ))}
      </ul>
    </details>
  );
}
