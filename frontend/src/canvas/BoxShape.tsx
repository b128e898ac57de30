import { useContext, useMemo } from "preact/hooks";
import { classNames } from "../classNames";
import type { Size } from "../geometry";
import { frozenMark, isDeck, isPart, repeatsMark, SHEET_OFFSETS } from "../layout/marks";
import type { PlacedBox } from "../layout/placedBox";
import type { Box } from "../protocol";
import { FaceShape } from "./FaceShape";
import { Medium } from "./medium";
import { boxPaint, emphasis, FAINT } from "./paint";
import type { Hue } from "./palette";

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

export type BoxClick = (event: MouseEvent, box: Box) => void;

interface Props {
  placed: PlacedBox;
  hue: Hue | null;
  selected: boolean;
  /** Something is lit, and the rest steps back. */
  spotlight: boolean;
  onClick?: BoxClick;
}

export function BoxShape({ placed, hue, selected, spotlight, onClick }: Props) {
  const { palette, isStill } = useContext(Medium);
  const { box, face, rect, faceOffset, depth } = placed;
  const outline = { width: rect.width, height: rect.height, rx: cornerRadius(placed) };
  const paint = boxPaint(box, hue, palette);
  const description = [
    box.badge,
    box.finding,
    frozenMark(box),
    repeatsMark(box),
    box.caption,
    box.gist,
    box.detail,
    box.amount?.text,
  ];
  const treeItem = !isStill && {
    role: "treeitem" as const,
    "aria-description": [...description, ...box.chips.map(({ text }) => text)].filter(Boolean).join(", "),
    "aria-level": depth,
    "aria-expanded": box.open ?? undefined,
    "aria-selected": selected,
  };

  // An element that Preact has seen before is skipped, and most faces outlast a change of picture.
  const writing = useMemo(() => <FaceShape face={face} box={box} paint={paint} />, [face, hue]);

  return (
    <g
      id={selected ? SELECTED_ID : undefined}
      class={classNames(`box ${box.kind}`, {
        frame: box.open === true,
        shut: box.open === false,
        part: isPart(box),
        tinted: typeof hue === "number",
        lit: box.lit,
        selected,
      })}
      transform={`translate(${rect.x} ${rect.y})`}
      data-name={box.name}
      {...treeItem}
      {...(spotlight && !box.lit && !selected && !box.open && FAINT)}
      onClick={(event) => onClick?.(event, box)}
    >
      <title>{box.name}</title>
      {isDeck(box) &&
        SHEET_OFFSETS.map((offset) =>
          box.open ? (
            <path
              class="rim"
              d={sheetPath(rect, outline.rx, offset)}
              fill="none"
              stroke={paint.body.stroke}
              stroke-opacity={0.6}
            />
          ) : (
            <rect class="sheet" x={offset} y={offset} {...outline} {...paint.body} />
          ),
        )}
      <rect class="body" {...outline} {...paint.body} {...emphasis(box.lit, selected, palette)} />
      {faceOffset ? <g transform={`translate(${faceOffset} 0)`}>{writing}</g> : writing}
    </g>
  );
}
