import { classNames } from "../classNames";
import { centre } from "../geometry";
import type { PlacedArrow } from "../layout/arrows";
import { headPath, linePath, span } from "../layout/routes";
import { SMALL_FONT } from "../layout/text";
import { Line } from "./Line";

// A browser works out every dash of a line, on screen or not, for each frame that it paints.
const LONGEST_DASHED = 2500;

export function ArrowShape({ placed, selected }: { placed: PlacedArrow; selected: string | null }) {
  const { arrow, source, target, stub, labelRect } = placed;
  const { kind, hub, bridged, lit, label } = arrow;
  const attached = selected === source.key || selected === target.key;
  const route = stub && !attached && !lit ? stub : placed.route;
  return (
    <g
      class={classNames(`arrow ${kind}-edge`, {
        hub,
        bridged,
        lit,
        attached,
        long: span(route) > LONGEST_DASHED,
      })}
      data-source={source.name}
      data-target={target.name}
    >
      <path class="line" d={linePath(route)} />
      <path class="head" d={headPath(route)} />
      {labelRect && (
        <Line
          class="arrow-label"
          line={{ text: label, font: SMALL_FONT, x: labelRect.x, y: centre(labelRect).y }}
        />
      )}
    </g>
  );
}
