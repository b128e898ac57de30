import { useState } from "preact/hooks";
import { KEY_HELP } from "../canvas/keyboard";
import { classNames } from "../classNames";
import { update } from "../state/drawing";
import { settings } from "../state/store";
import { Checkbox, Choice } from "./fields";
import { Files } from "./Files";
import { Legend } from "./Legend";
import { OpTypes } from "./OpTypes";
import { Pickers } from "./Pickers";

function Switches() {
  const current = settings.value;
  return (
    <>
      <Checkbox
        label="Hide variable edges"
        hint="Leave out the arrows that only pass weights around"
        checked={current.hideVariables}
        onChange={(hideVariables) => update({ hideVariables })}
      />
      <Checkbox
        label="Fold reused scopes"
        hint="Draw the calls of one module inside one box"
        checked={current.fold}
        onChange={(fold) => update({ fold })}
      />
      <Checkbox
        label="Hide training ops"
        hint="Leave out gradients, optimizers, savers, initializers, summaries and metric updates"
        checked={current.hideTraining}
        onChange={(hideTraining) => update({ hideTraining })}
      />
    </>
  );
}

function Choices() {
  const current = settings.value;
  return (
    <section>
      <Choice
        label="Control edges"
        value={current.hideControl}
        options={[
          ["variables", "Hide with variables"],
          ["all", "Hide all"],
          ["none", "Show all"],
        ]}
        onChange={(hideControl) => update({ hideControl })}
      />
      <Choice
        label="Colour by"
        value={current.colourBy}
        options={[
          ["module", "Module"],
          ["device", "Device"],
          ["op", "Op type"],
        ]}
        onChange={(colourBy) => update({ colourBy })}
      />
      <Choice
        label="Direction"
        value={current.direction}
        options={[
          ["down", "Top to bottom"],
          ["right", "Left to right"],
        ]}
        onChange={(direction) => update({ direction })}
      />
    </section>
  );
}

function Keys() {
  return (
    <details>
      <summary>Keyboard</summary>
      <dl class="facts">
        {KEY_HELP.map(([keys, effect]) => (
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
      <Pickers />
      <section class="switches">
        <Switches />
        <button class="more-options" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
          More options
        </button>
      </section>
      <div class={classNames("secondary", { unfolded })}>
        <Choices />
        <OpTypes />
        <Files />
        <Legend />
        <Keys />
      </div>
    </aside>
  );
}
