import { useMemo } from "preact/hooks";
import { classNames } from "../classNames";
import type { Face } from "../layout/face";
import type { PlacedBox } from "../layout/placedBox";
import { clickBox } from "./clicks";
import { FaceShape } from "./FaceShape";

export const SELECTED_ID = "selected-box";

const SHEET_OFFSET = 3;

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

  // An element that Preact has seen before is skipped, and most faces outlast a change of picture.
  const writing = useMemo(() => <FaceShape face={face} box={box} />, [face]);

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
      onClick={(event) => clickBox(event, box)}
    >
      <title>{box.name}</title>
      {manyInOne && <rect class="sheet" x={SHEET_OFFSET} y={SHEET_OFFSET} {...outline} />}
      {box.open && <path class="plate" d={platePath(face, outline.rx)} />}
      <rect class="body" {...outline} />
      {writing}
    </g>
  );
}
