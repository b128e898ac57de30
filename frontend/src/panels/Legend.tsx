/** The samples use the picture's own classes, so that they cannot drift from it. */
import type { ComponentChildren } from "preact";
import { colouring } from "../canvas/colours";
import { SHARED_MARK } from "../layout/face";
import { shown } from "../state/store";

const MAX_COLOURS = 10;
const OUTLINE = { x: 1, y: 2, width: 28, height: 13 };

function Entry({ text, children }: { text: string; children: ComponentChildren }) {
  return (
    <li>
      <svg width="32" height="18" aria-hidden="true">
        {children}
      </svg>
      {text}
    </li>
  );
}

function BoxSample({
  text,
  kind,
  radius,
  hue,
}: {
  text: string;
  kind: string;
  radius: number;
  hue?: number;
}) {
  return (
    <Entry text={text}>
      <g class={`box ${kind}`} style={{ "--hue": hue }}>
        {kind.includes("stack") && <rect class="sheet" {...OUTLINE} x={3} y={4} rx={radius} />}
        <rect class="body" {...OUTLINE} rx={radius} />
      </g>
    </Entry>
  );
}

function ChipSample({ text, kind, mark }: { text: string; kind: string; mark?: string }) {
  return (
    <Entry text={text}>
      <g class={`chip ${kind}`}>
        <rect {...OUTLINE} rx={3} />
        <text x={15} y={12.5} font-size={11} text-anchor="middle">
          {mark}
        </text>
      </g>
    </Entry>
  );
}

function ArrowSample({ text, kind }: { text: string; kind: string }) {
  return (
    <Entry text={text}>
      <g class={`arrow ${kind}`}>
        <path class="line" d="M1 9H23" />
        <path class="head" d="M30 9l-7-3.4v6.8z" />
      </g>
    </Entry>
  );
}

function Colours() {
  if (!shown.value) return null;
  const { picture, settings } = shown.value;
  const { legend } = colouring(picture.view, settings.colourBy);
  const nothing = {
    module: "No shared module is in view.",
    device: "No device is known.",
    op: "No op is in view.",
  };
  return (
    <ul class="legend colours" aria-label="Colours">
      {legend.slice(0, MAX_COLOURS).map(({ text, hue }) => (
        <BoxSample text={text} kind="shut tinted" radius={4} hue={hue} />
      ))}
      {legend.length > MAX_COLOURS && <li class="muted">and {legend.length - MAX_COLOURS} more</li>}
      {legend.length === 0 && <li class="muted">{nothing[settings.colourBy]}</li>}
    </ul>
  );
}

export function Legend() {
  return (
    <details open>
      <summary>Legend</summary>
      <Colours />
      <ul class="legend symbols">
        <BoxSample text="Input" kind="input" radius={7} />
        <BoxSample text="Op" kind="op" radius={3} />
        <BoxSample text="Scope" kind="shut" radius={4} />
        <BoxSample text="Repeated" kind="shut stack" radius={4} />
        <BoxSample text="Variable" kind="variable" radius={0} />
        <ChipSample text="Constant" kind="constant" />
        <ChipSample text="Weight" kind="weight" />
        <ChipSample text="Shared" kind="weight shared" mark={SHARED_MARK} />
        <ChipSample text="State" kind="state" />
        <ArrowSample text="Data" kind="data-edge" />
        <ArrowSample text="Variable" kind="variable-edge" />
        <ArrowSample text="Control" kind="control-edge" />
        <ArrowSample text="Via hidden" kind="data-edge bridged" />
        <ArrowSample text="Hub edge" kind="data-edge hub" />
      </ul>
    </details>
  );
}
