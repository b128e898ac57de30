import { useContext } from "preact/hooks";
import { classNames } from "../classNames";
import { centre } from "../geometry";
import type { PlacedArrow } from "../layout/arrows";
import { headPath, linePath, span } from "../layout/routes";
import { SMALL_FONT } from "../layout/text";
import { Line } from "./Line";
import { Medium } from "./medium";
import { arrowPaint, FAINT } from "./paint";

// A browser works out every dash of a line, on screen or not, for each frame that it paints.
const LONGEST_DASHED = 2500;

interface Props {
  placed: PlacedArrow;
  selected: string | null;
  /** Something is lit, and the rest steps back. */
  spotlight: boolean;
}

export function ArrowShape({ placed, selected, spotlight }: Props) {
  const { palette, isStill } = useContext(Medium);
  const { arrow, source, target, stub, labelRect } = placed;
  const { kind, hub, bridged, lit, label } = arrow;
  const attached = selected === source.key || selected === target.key;
  const route = stub && !attached && !lit ? stub : placed.route;
  const paint = arrowPaint(arrow, attached, palette);
  if (!isStill && span(route) > LONGEST_DASHED) paint.line["stroke-dasharray"] = undefined;
  const isFaint = !lit && (spotlight || (hub && !attached));
  return (
    <g
      class={classNames(`arrow ${kind}-edge`, { hub, bridged, lit, attached })}
      {...(isFaint && FAINT)}
      data-source={source.name}
      data-target={target.name}
    >
      <path class="line" d={linePath(route)} {...paint.line} />
      <path class="head" d={headPath(route)} {...paint.head} />
      {labelRect && (
        <Line
          class="arrow-label"
          fill={paint.label}
          line={{ text: label, font: SMALL_FONT, x: labelRect.x, y: centre(labelRect).y }}
        />
      )}
    </g>
  );
}
