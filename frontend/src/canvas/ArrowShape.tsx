import { classNames } from "../classNames";
import { centre } from "../geometry";
import type { PlacedArrow } from "../layout/picture";
import { headPath, linePath } from "../layout/routes";
import { SMALL_FONT } from "../layout/text";
import { Line } from "./BoxShape";

export function ArrowShape({ placed, selected }: { placed: PlacedArrow; selected: string | null }) {
  const { arrow, source, target, route, labelRect } = placed;
  const { kind, hub, bridged, lit, label } = arrow;
  const attached = selected === source.key || selected === target.key;
  return (
    <g
      class={classNames(`arrow ${kind}-edge`, { hub, bridged, lit, attached })}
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
