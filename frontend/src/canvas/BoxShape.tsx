import { useMemo } from "preact/hooks";
import { classNames } from "../classNames";
import type { Size } from "../geometry";
import { frozenMark, isDeck, isPart, repeatsMark, SHEET_OFFSETS } from "../layout/marks";
import type { PlacedBox } from "../layout/placedBox";
import { clickBox } from "./clicks";
import { FaceShape } from "./FaceShape";

export const SELECTED_ID = "selected-box";

function cornerRadius({ box, rect }: PlacedBox): number {
  if (box.kind === "input" || box.kind === "output") return Math.min(rect.height / 2, 22);
  if (box.kind === "variable") return 0;
  return box.open ? 10 : 6;
}

/** The rim of a sheet that lies behind a box. Only what shows is drawn, since a frame is translucent. */
function sheetPath({ width, height }: Size, radius: number, offset: number): string {
  const turn = (x: number, y: number) => `a${radius} ${radius} 0 0 1 ${x * radius} ${y * radius}`;
  const [across, along] = [width - 2 * radius, height - 2 * radius];
  return `M${width + offset - radius} ${offset}${turn(1, 1)}v${along}${turn(-1, 1)}h${-across}${turn(-1, -1)}`;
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
  const { box, face, rect, faceOffset, depth } = placed;
  const outline = { width: rect.width, height: rect.height, rx: cornerRadius(placed) };
  const description = [box.badge, frozenMark(box), repeatsMark(box), box.caption, box.detail];

  // An element that Preact has seen before is skipped, and most faces outlast a change of picture.
  const writing = useMemo(() => <FaceShape face={face} box={box} />, [face]);

  return (
    <g
      id={selected ? SELECTED_ID : undefined}
      class={classNames(`box ${box.kind}`, {
        frame: box.open === true,
        shut: box.open === false,
        part: isPart(box),
        tinted: hue !== null,
        lit: box.lit,
        selected,
      })}
      style={{ "--hue": hue }}
      transform={`translate(${rect.x} ${rect.y})`}
      data-name={box.name}
      role="treeitem"
      aria-description={[...description, ...box.chips.map(({ text }) => text)].filter(Boolean).join(", ")}
      aria-level={depth}
      aria-expanded={box.open ?? undefined}
      aria-selected={selected}
      onClick={(event) => clickBox(event, box)}
    >
      <title>{box.name}</title>
      {isDeck(box) &&
        SHEET_OFFSETS.map((offset) =>
          box.open ? (
            <path class="rim" d={sheetPath(rect, outline.rx, offset)} />
          ) : (
            <rect class="sheet" x={offset} y={offset} {...outline} />
          ),
        )}
      <rect class="body" {...outline} />
      {faceOffset ? <g transform={`translate(${faceOffset} 0)`}>{writing}</g> : writing}
    </g>
  );
}
