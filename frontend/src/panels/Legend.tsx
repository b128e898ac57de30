/** Explains the picture that is shown, and nothing that it lacks. */
import { colouring } from "../canvas/colours";
import { LOOK, type ColourBy } from "../look";
import { shown } from "../state/store";
import { signsOf, type Sign } from "./signs";

const MAX_COLOURS = 10;
const OUTLINE = { x: 1, y: 2, width: 28, height: 13 };
const RADII: Record<string, number> = { input: 7, output: 7, variable: 0 };

const NO_COLOURS: Record<ColourBy, string> = {
  module: "No box in view is marked as shared.",
  optimizer: "No optimizer is known for these boxes.",
  trainable: "It is not known which of these boxes train.",
  device: "No device is known.",
  op: "No op is in view.",
};

function Sample({ shape, look }: Sign) {
  if (shape === "arrow") {
    return (
      <>
        <path class="line" d="M1 9H23" />
        <path class="head" d="M30 9l-7-3.4v6.8z" />
      </>
    );
  }
  return (
    <>
      {look.includes("deck") && <rect class="sheet" {...OUTLINE} x={3} y={4} rx={3} />}
      <rect class="body" {...OUTLINE} rx={RADII[look] ?? 3} />
      {look.includes("shared") && (
        <text x={15} y={12.5} font-size={11} text-anchor="middle">
          {LOOK.sharedSign}
        </text>
      )}
    </>
  );
}

function Entry({ sign, hue }: { sign: Sign; hue?: number }) {
  return (
    <li>
      <svg width="32" height="18" aria-hidden="true">
        <g class={`${sign.shape} ${sign.look}`} style={{ "--hue": hue }}>
          <Sample {...sign} />
        </g>
      </svg>
      {sign.text}
    </li>
  );
}

export function Legend() {
  if (!shown.value) return null;
  const { picture, settings } = shown.value;
  const { legend } = colouring(picture.view, settings.colourBy);
  const meaning = settings.colourBy === "module" ? "Shared: " : "";
  return (
    <details open>
      <summary>Legend</summary>
      <ul class="legend colours" aria-label="Colours">
        {legend.slice(0, MAX_COLOURS).map(({ text, hue }) => (
          <Entry sign={{ text: meaning + text, shape: "box", look: "tinted" }} hue={hue} />
        ))}
        {legend.length > MAX_COLOURS && <li class="muted">and {legend.length - MAX_COLOURS} more</li>}
        {legend.length === 0 && <li class="muted">{NO_COLOURS[settings.colourBy]}</li>}
      </ul>
      <ul class="legend symbols" aria-label="Signs">
        {signsOf(picture.view).map((sign) => (
          <Entry sign={sign} />
        ))}
      </ul>
    </details>
  );
}
