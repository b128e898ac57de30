/** The boxes and arrows of a picture, for the canvas and for files alike. */
import type { Picture } from "../layout/picture";
import { FONT_FAMILY } from "../layout/text";
import type { ColourBy } from "../look";
import { ArrowShape } from "./ArrowShape";
import { BoxShape, type BoxClick } from "./BoxShape";
import { colouring } from "./colours";

interface Props {
  picture: Picture;
  colourBy: ColourBy;
  onBoxClick?: BoxClick;
}

export function Scene({ picture: { view, boxes, arrows }, colourBy, onBoxClick }: Props) {
  const colours = colouring(view, colourBy);
  const spotlight = view.boxes.some((box) => box.lit);
  // Hinting would change the width of text as the picture is zoomed.
  return (
    <g class="scene" font-family={FONT_FAMILY} text-rendering="geometricPrecision">
      <g class="arrows" aria-hidden="true">
        {arrows.map((arrow) => (
          <ArrowShape key={arrow.key} placed={arrow} selected={view.selected} spotlight={spotlight} />
        ))}
      </g>
      <g>
        {[...boxes].map(([key, placed]) => (
          <BoxShape
            key={key}
            placed={placed}
            hue={colours.hueOf(placed.box)}
            selected={key === view.selected}
            spotlight={spotlight}
            onClick={onBoxClick}
          />
        ))}
      </g>
    </g>
  );
}
