import { classNames } from "../classNames";
import type { Point } from "../geometry";
import { CONTROL_SIZE, type Face, type Pill, type Text } from "../layout/face";
import type { PlacedBox } from "../layout/picture";
import type { Box } from "../protocol";
import { activate, select, toggle, turnPage } from "../state/actions";

export const SELECTED_ID = "selected-box";

const GLYPHS = { open: "M-4 0H4M0-4V4", close: "M-4 0H4", previous: "M2-4L-2 0 2 4", next: "M-2-4L2 0-2 4" };
// Baselines are placed by hand, because many programs that read SVG ignore `dominant-baseline`.
const BASELINE_BELOW_MIDDLE = 0.35;
const SHEET_OFFSET = 3;

// A control acts on the first click of a double click, and the picture may move under the second.
let lastClickActed = false;

export function Line({ line, class: name }: { line: Text; class: string }) {
  const { x, y, text, font } = line;
  return (
    <text
      class={name}
      x={x}
      y={y + font.size * BASELINE_BELOW_MIDDLE}
      font-size={font.size}
      font-weight={font.weight}
    >
      {text}
    </text>
  );
}

function PillShape({ pill, class: name, radius }: { pill: Pill; class: string; radius: number }) {
  return (
    <g class={name}>
      <rect {...pill.rect} rx={radius} />
      <Line class="pill-text" line={pill.text} />
    </g>
  );
}

interface ControlProps {
  at: Point;
  glyph: keyof typeof GLYPHS;
  hint: string;
  disabled?: boolean;
  onPress: (event: MouseEvent) => void;
}

/** For the pointer only: the canvas's keys and the details panel do the same for everyone else. */
function Control({ at, glyph, hint, disabled = false, onPress }: ControlProps) {
  const press = (event: MouseEvent) => {
    event.stopPropagation();
    lastClickActed = true;
    onPress(event);
  };
  const corner = -CONTROL_SIZE / 2;
  return (
    <g
      class={classNames(`control ${glyph}`, { disabled })}
      transform={`translate(${at.x} ${at.y})`}
      onClick={press}
    >
      <title>{hint}</title>
      <rect x={corner} y={corner} width={CONTROL_SIZE} height={CONTROL_SIZE} rx={4} />
      <path d={GLYPHS[glyph]} />
    </g>
  );
}

function Pager({ box, pager }: { box: Box; pager: Face["pager"] }) {
  if (!box.page || !pager) return null;
  const { index, count } = box.page;
  const turnTo = (page: number) => ({
    disabled: page < 0 || page >= count,
    onPress: () => turnPage(box, page),
  });
  return (
    <>
      <Control at={pager.previous} glyph="previous" hint="Previous page" {...turnTo(index - 1)} />
      <Line class="caption" line={pager.text} />
      <Control at={pager.next} glyph="next" hint="Next page" {...turnTo(index + 1)} />
    </>
  );
}

function cornerRadius({ box, rect }: PlacedBox): number {
  if (box.kind === "input") return Math.min(rect.height / 2, 16);
  if (box.kind === "variable") return 0;
  return box.open === null ? 5 : 8;
}

/** A tab in the frame's corner, rounded at the top left and the bottom right. */
function platePath({ width, height }: Face, radius: number): string {
  const arc = `a${radius} ${radius} 0 0 1`;
  return `M0 ${radius}${arc} ${radius} ${-radius}H${width}V${height - radius}${arc} ${-radius} ${radius}H0Z`;
}

export function BoxShape({
  placed,
  hue,
  selected,
}: {
  placed: PlacedBox;
  hue: number | null;
  selected: boolean;
}) {
  const { box, face, rect, depth } = placed;
  const outline = { width: rect.width, height: rect.height, rx: cornerRadius(placed) };
  const manyInOne = box.open === false && (box.kind === "stack" || box.kind === "module");

  const click = (event: MouseEvent) => {
    event.stopPropagation();
    if (event.detail > 1) return;
    lastClickActed = box.turnsTo !== null;
    if (lastClickActed) activate(box);
    else select(box.key);
  };
  const doubleClick = () => {
    if (!lastClickActed) activate(box);
  };
  const pressToggle = (event: MouseEvent) => {
    if (event.detail <= 1) toggle(box);
  };

  return (
    <g
      id={selected ? SELECTED_ID : undefined}
      class={classNames(`box ${box.kind}`, {
        frame: box.open === true,
        shut: box.open === false,
        tinted: hue !== null,
        lit: box.lit,
        selected,
      })}
      style={{ "--hue": hue }}
      transform={`translate(${rect.x} ${rect.y})`}
      data-name={box.name}
      role="treeitem"
      aria-description={[box.badge, box.caption, ...box.chips.map(({ text }) => text)]
        .filter(Boolean)
        .join(", ")}
      aria-level={depth}
      aria-expanded={box.open ?? undefined}
      aria-selected={selected}
      onClick={click}
      onDblClick={doubleClick}
    >
      <title>{box.name}</title>
      {manyInOne && <rect class="sheet" x={SHEET_OFFSET} y={SHEET_OFFSET} {...outline} />}
      {box.open && <path class="plate" d={platePath(face, outline.rx)} />}
      <rect class="body" {...outline} />
      <Line class="label" line={face.label} />
      {face.caption && <Line class="caption" line={face.caption} />}
      {face.badge && <PillShape class="badge" pill={face.badge} radius={8} />}
      {face.chips.map(({ chip, ...pill }) => (
        <PillShape class={classNames(`chip ${chip.kind}`, { shared: chip.shared })} pill={pill} radius={3} />
      ))}
      {face.toggle && (
        <Control
          at={face.toggle}
          glyph={box.open ? "close" : "open"}
          hint={box.open ? "Close" : "Open"}
          onPress={pressToggle}
        />
      )}
      <Pager box={box} pager={face.pager} />
    </g>
  );
}
