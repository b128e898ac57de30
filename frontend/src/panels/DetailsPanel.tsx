import { useState } from "preact/hooks";
import { pictureUrl } from "../api";
import { classNames } from "../classNames";
import { host } from "../host";
import type { Box, BoxKey, Details } from "../protocol";
import { focusOn, hideBox, highlight, select, setOpHidden, toggle, toggleTrace } from "../state/actions";
import { selectedBox, settings, shown } from "../state/store";
import { History } from "./History";
import { LinkTo } from "./LinkTo";
import { Name } from "./Name";
import { Panel } from "./Panel";
import { useAnswer } from "./useAnswer";

const SHORT_LIST = 5;

function Actions({ box }: { box: Box }) {
  const { op, open, key } = box;
  return (
    <div class="actions">
      {host.canChange("trace") &&
        (["upstream", "downstream"] as const).map((way) => (
          <button aria-pressed={settings.value.trace === way} onClick={() => toggleTrace(way)}>
            Trace {way}
          </button>
        ))}
      {open !== null && <button onClick={() => toggle(box)}>{open ? "Close" : "Open"}</button>}
      {open !== null && host.canChange("focus") && <button onClick={() => focusOn(key)}>Focus</button>}
      {box.kind !== "junction" && host.canChange("hiddenBoxes") && (
        <button onClick={() => hideBox(box)}>Hide</button>
      )}
      {op !== null && host.canChange("hiddenOps") && (
        <button onClick={() => setOpHidden(op, true)}>Hide every {op}</button>
      )}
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
        {(whole ? links : links.slice(0, SHORT_LIST)).map((link) => (
          <li>
            <LinkTo link={link} />
            <span class="muted">{link.note}</span>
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

function VariableActions({ lights }: { lights: BoxKey | null }) {
  const isLit = lights !== null && settings.value.highlight === lights;
  return (
    <div class="actions">
      <button
        aria-pressed={isLit}
        disabled={lights === null}
        onClick={() => highlight(isLit ? null : lights)}
      >
        Light up its uses
      </button>
    </div>
  );
}

/** Without a `box`, the selection is a variable. */
function SelectionDetails({ name, box, url }: { name: string; box?: Box; url: string }) {
  const { value: details, error, pending } = useAnswer<Details>(url);
  const current = pending ? undefined : details;
  return (
    <Panel name="Details" title={current?.name ?? name} onClose={() => select(null)}>
      {box ? <Actions box={box} /> : <VariableActions lights={current?.highlight ?? null} />}
      {error && !pending && <p class="warning">{error}</p>}
      {details && (
        <div class={classNames("answer", { pending })}>
          <Facts facts={details.facts} />
          {!box && !host.isFile && <History run={settings.value.run} variable={details.name} />}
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

export function DetailsPanel() {
  if (!shown.value) return null;
  const { picture, settings } = shown.value;
  const box = selectedBox.value?.box;
  const name = picture.view.variable ?? box?.name;
  if (name === undefined || box?.kind === "more" || box?.change === "removed") return null;
  // A highlight draws its variables as one box, under its own key.
  const isVariable = picture.view.variable !== null || box?.key === settings.highlight;
  return (
    <SelectionDetails
      name={name}
      box={isVariable ? undefined : box}
      url={pictureUrl("details", shown.value)}
    />
  );
}
