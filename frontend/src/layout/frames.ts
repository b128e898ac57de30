/** Draws a frame around members that have their places, and finds its header a place between the gates. */
import { at } from "../collections";
import { around, union, type Point, type Size } from "../geometry";
import type { Level, Placement } from "./level";
import { FRAME_PADDING, type Direction } from "./problem";
import { mapRoute } from "./routes";

/** Places are counted from the frame's top left corner. */
export interface Enclosed extends Placement {
  headerOffset: number;
  width: number;
}

const GATE_CLEARANCE = 6;

/** How far into a frame the first stretch of this width lies that is clear of the gates. */
function freeOffset(width: number, gates: number[], frameWidth: number): number | null {
  let offset = 0;
  for (const gate of gates) {
    if (offset + width + GATE_CLEARANCE <= gate) break;
    offset = gate + GATE_CLEARANCE;
  }
  return offset + width <= frameWidth ? offset : null;
}

/** Left to right, the header lies along the left side, where no gate is. */
export function enclose({ members }: Level, inside: Placement, header: Size, direction: Direction): Enclosed {
  const { rects, routes } = inside;
  const whole = union([...rects, ...routes.map(({ points }) => around(points))]);
  let [left, width] = [whole.x - FRAME_PADDING, whole.width + 2 * FRAME_PADDING];
  let [above, height, headerOffset] = [header.height, header.height + inside.height, 0];
  if (direction === "down") {
    const gates = rects.filter((_, member) => at(members, member).gate === "entry").map(({ x }) => x - left);
    const offset = freeOffset(
      header.width,
      gates.sort((a, b) => a - b),
      width,
    );
    const lacking =
      gates.length > 0 ? header.width + GATE_CLEARANCE - at(gates, 0) : (header.width - width) / 2;
    // On both sides, so that the members stay in the middle.
    if (offset === null) [left, width] = [left - lacking, width + 2 * lacking];
    headerOffset = offset ?? 0;
  } else {
    [left, width] = [left - header.width, width + header.width];
    height = Math.max(inside.height, header.height);
    above = (height - inside.height) / 2;
  }

  const move = ({ x, y }: Point) => ({ x: x - left, y: y + above });
  return {
    width,
    height,
    headerOffset,
    rects: rects.map((rect) => ({ ...rect, ...move(rect) })),
    routes: routes.map((route) => mapRoute(route, move)),
  };
}
