/** Explains the picture that is shown, and nothing that it lacks. */
import { colouring, NO_COLOURS } from "../canvas/colours";
import { arrowPaint, boxPaint, FAINT, pillPaint } from "../canvas/paint";
import { PAGE_PALETTE, type Hue } from "../canvas/palette";
import { chipRole } from "../layout/face";
import { isDeck } from "../layout/marks";
import { LOOK } from "../look";
import { shown } from "../state/store";
import { signsOf, type Sign } from "./signs";

const MAX_COLOURS = 10;
const OUTLINE = { x: 1, y: 2, width: 28, height: 13 };
const PLAIN_BOX = { kind: "op", open: null, repeats: null } as const;
const RADII: Record<string, number> = { input: 7, output: 7, variable: 0 };

function Sample({ sign: { shape, thing }, hue }: { sign: Sign; hue: Hue | null }) {
  if (shape === "arrow") {
    const { line, head } = arrowPaint({ ...thing, lit: false }, false, PAGE_PALETTE);
    return (
      <g {...(thing.hub && FAINT)}>
        <path d="M1 9H23" {...line} />
        <path d="M30 9l-7-3.4v6.8z" {...head} />
      </g>
    );
  }
  if (shape === "chip") {
    const { body, ink } = pillPaint(chipRole(thing), PAGE_PALETTE);
    return (
      <>
        <rect {...OUTLINE} rx={3} {...body} />
        <text x={15} y={12.5} font-size={11} text-anchor="middle" fill={ink}>
          {thing.shared && LOOK.sharedSign}
        </text>
      </>
    );
  }
  const { body } = boxPaint({ ...thing, open: false }, hue, PAGE_PALETTE);
  return (
    <>
      {isDeck(thing) && <rect {...OUTLINE} x={3} y={4} rx={3} {...body} />}
      <rect {...OUTLINE} rx={RADII[thing.kind] ?? 3} {...body} />
    </>
  );
}

function Entry({ sign, hue = null }: { sign: Sign; hue?: Hue | null }) {
  return (
    <li>
      <svg width="32" height="18" aria-hidden="true">
        <Sample sign={sign} hue={hue} />
      </svg>
      {sign.text}
    </li>
  );
}

export function Legend() {
  if (!shown.value) return null;
  const { picture, settings } = shown.value;
  const { legend } = colouring(picture.view, settings.colourBy);
  const meaning = settings.colourBy === "module" && !picture.view.changes ? "Shared: " : "";
  return (
    <details open>
      <summary>Legend</summary>
      <ul class="legend colours" aria-label="Colours">
        {legend.slice(0, MAX_COLOURS).map(({ text, hue }) => (
          <Entry sign={{ text: meaning + text, shape: "box", thing: PLAIN_BOX }} hue={hue} />
        ))}
        {legend.length > MAX_COLOURS && <li class="muted">and {legend.length - MAX_COLOURS} more</li>}
        {legend.length === 0 && !picture.view.changes && (
          <li class="muted">{NO_COLOURS[settings.colourBy]}</li>
        )}
      </ul>
      <ul class="legend symbols" aria-label="Signs">
        {signsOf(picture.view).map((sign) => (
          <Entry sign={sign} />
        ))}
      </ul>
    </details>
  );
}
