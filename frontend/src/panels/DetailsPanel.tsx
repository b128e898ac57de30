import { useState } from "preact/hooks";
import { pictureUrl } from "../api";
import { classNames } from "../classNames";
import type { Box, Details, ViewState } from "../protocol";
import { focusOn, hideBox, reveal, select, setOpHidden, toggle, toggleTrace } from "../state/actions";
import { selectedBox, settings, shown } from "../state/store";
import { Name } from "./Name";
import { Panel } from "./Panel";
import { useAnswer } from "./useAnswer";

const SHORT_LIST = 5;

function Actions({ box }: { box: Box }) {
  const { op, open, key } = box;
  return (
    <div class="actions">
      {(["upstream", "downstream"] as const).map((way) => (
        <button aria-pressed={settings.value.trace === way} onClick={() => toggleTrace(way)}>
          Trace {way}
        </button>
      ))}
      {open !== null && <button onClick={() => toggle(box)}>{open ? "Close" : "Open"}</button>}
      {open !== null && <button onClick={() => focusOn(key)}>Focus</button>}
      <button onClick={() => hideBox(key)}>Hide</button>
      {op !== null && <button onClick={() => setOpHidden(op, true)}>Hide every {op}</button>}
    </div>
  );
}

function Facts({ facts }: { facts: Details["facts"] }) {
  return (
    <dl class="facts">
      {facts.map(({ label, value }) => (
        <>
          <dt>{label}</dt>
          <dd>
            <Name text={value} />
          </dd>
        </>
      ))}
    </dl>
  );
}

function Links({ title, links, more }: Details["lists"][number]) {
  const [whole, setWhole] = useState(links.length <= SHORT_LIST + 1);
  return (
    <>
      <h3>{title}</h3>
      <ul class="links" aria-label={title}>
        {(whole ? links : links.slice(0, SHORT_LIST)).map(({ key, name, note }) => (
          <li>
            {key === null ? (
              <Name text={name} />
            ) : (
              <button class="link" onClick={() => reveal(key)}>
                <Name text={name} />
              </button>
            )}
            <span class="muted">{note}</span>
          </li>
        ))}
        {whole && more > 0 && <li class="muted">and {more.toLocaleString("en")} more</li>}
      </ul>
      {!whole && (
        <button onClick={() => setWhole(true)}>
          {(links.length - SHORT_LIST + more).toLocaleString("en")} more
        </button>
      )}
    </>
  );
}

function SelectionDetails({ box, url }: { box: Box; url: string }) {
  const { value: details, error, pending } = useAnswer<Details>(url);
  return (
    <Panel name="Details" title={details && !pending ? details.name : box.name} onClose={() => select(null)}>
      <Actions box={box} />
      {error && !pending && <p class="warning">{error}</p>}
      {details && (
        <div class={classNames("answer", { pending })}>
          <Facts facts={details.facts} />
          {details.lists.map((list) => (
            <Links key={`${details.name} ${list.title}`} {...list} />
          ))}
          {details.attrs.length > 0 && <h3>Attributes</h3>}
          <Facts facts={details.attrs} />
        </div>
      )}
    </Panel>
  );
}

/** The other pages of a stack, or the variables that only a highlight draws: no part of the graph as shown. */
function isStandIn({ kind }: Box, { hideVariables, highlight }: ViewState): boolean {
  return kind === "more" || (kind === "variable" && hideVariables && highlight !== null);
}

export function DetailsPanel() {
  const box = selectedBox.value?.box;
  if (!box || !shown.value || isStandIn(box, shown.value.settings)) return null;
  return <SelectionDetails box={box} url={pictureUrl("details", shown.value)} />;
}
