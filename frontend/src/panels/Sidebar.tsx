import { useState } from "preact/hooks";
import { KEY_HELP } from "../canvas/keyboard";
import { classNames } from "../classNames";
import { host } from "../host";
import { update } from "../state/drawing";
import type { Control } from "../state/fieldKinds";
import { FIELDS, type Settings } from "../state/settings";
import { settings } from "../state/store";
import { Changes } from "./Changes";
import { Checkbox, Choice } from "./fields";
import { Files } from "./Files";
import { Legend } from "./Legend";
import { OpTypes } from "./OpTypes";
import { Pickers } from "./Pickers";

const CONTROLS = Object.entries(FIELDS).flatMap(([name, { control }]) =>
  control ? [{ name: name as keyof Settings, control }] : [],
);

function Controls({ kind }: { kind: Control["kind"] }) {
  return CONTROLS.filter(({ name, control }) => control.kind === kind && host.canChange(name)).map(
    ({ name, control }) => {
      const value = settings.value[name];
      const change = (chosen: boolean | string) => update({ [name]: chosen });
      return control.kind === "checkbox" ? (
        <Checkbox label={control.label} hint={control.hint} checked={value === true} onChange={change} />
      ) : (
        <Choice
          label={control.label}
          value={value as string}
          options={Object.entries(control.options)}
          onChange={change}
        />
      );
    },
  );
}

function Keys() {
  return (
    <details>
      <summary>Keyboard</summary>
      <dl class="facts">
        {KEY_HELP.filter(([, , setting]) => !setting || host.canChange(setting)).map(([keys, effect]) => (
          <>
            <dt>{keys}</dt>
            <dd>{effect}</dd>
          </>
        ))}
      </dl>
    </details>
  );
}

/** In a narrow frame it becomes a strip above the canvas, with all but the switches behind a button. */
export function Sidebar() {
  const [unfolded, setUnfolded] = useState(false);
  return (
    <aside class="sidebar" aria-label="Options">
      {host.isFile ? <h1 class="file-name">{settings.value.run}</h1> : <Pickers />}
      <section class="switches">
        <Controls kind="checkbox" />
        <button class="more-options" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
          More options
        </button>
      </section>
      <div class={classNames("secondary", { unfolded })}>
        <Changes />
        <section>
          <Controls kind="choice" />
        </section>
        {host.canChange("hiddenOps") && <OpTypes />}
        <Files />
        <Legend />
        <Keys />
      </div>
    </aside>
  );
}
