/** The corner that the minimap and the zoom buttons take. */
import { grow, type Rect, type Size } from "../geometry";

/** As `.navigator` in frame.css lays them out. */
const INSET = 12;
const GAP = 8;
const BUTTONS = { width: 30, height: 86 };

const SIDE = { least: 48, most: 132, shareOfSight: 0.3 };
const MARGIN = 24;

/** The part of the picture's plane that the minimap shows. */
export function mappedArea(bounds: Rect): Rect {
  return grow(bounds, MARGIN);
}

/** A very long graph is stretched across, or its map would be a hairline. */
export function minimapSize(bounds: Rect, sight: Size): Size {
  const area = mappedArea(bounds);
  const longest = Math.min(SIDE.most, SIDE.shareOfSight * Math.min(sight.width, sight.height));
  const scale = longest / Math.max(area.width, area.height);
  return {
    width: Math.max(SIDE.least, area.width * scale),
    height: Math.max(SIDE.least, area.height * scale),
  };
}

/** In the sight's pixels. Without a `minimap` there are only the buttons. */
export function navigatorRect(sight: Size, minimap: Size | null): Rect {
  const width = INSET + BUTTONS.width + (minimap ? GAP + minimap.width : 0);
  const height = INSET + Math.max(BUTTONS.height, minimap?.height ?? 0);
  return { x: sight.width - width, y: sight.height - height, width, height };
}
