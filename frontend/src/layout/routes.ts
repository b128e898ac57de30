/** The geometry of an arrow's line. */
import { at } from "../collections";
import { around, centre, distance, grow, type Point, type Rect } from "../geometry";
import type { Direction, Route } from "./problem";

export const HEAD_LENGTH = 7;
const HEAD_HALF_WIDTH = 3.4;
const MIN_BEND = 18;
const STUB_LENGTH = 20;
const COVER = { thickness: 4, splits: 6 };

/** A single curve, for an arrow that no engine routed. It does not steer around other boxes. */
export function directRoute(from: Rect, to: Rect, direction: Direction): Route {
  const gapX = Math.max(to.x - from.x - from.width, from.x - to.x - to.width);
  const gapY = Math.max(to.y - from.y - from.height, from.y - to.y - to.height);
  const vertical = direction === "down" ? gapY > 0 : gapX <= 0;
  const [axis, extent] = vertical ? (["y", "height"] as const) : (["x", "width"] as const);
  const sign = centre(to)[axis] >= centre(from)[axis] ? 1 : -1;
  const advance = (point: Point, by: number): Point => ({ ...point, [axis]: point[axis] + sign * by });
  const start = advance(centre(from), from[extent] / 2);
  const tip = advance(centre(to), -to[extent] / 2);
  const end = advance(tip, -HEAD_LENGTH);
  const bend = Math.max(MIN_BEND, Math.abs(end[axis] - start[axis]) / 2);
  return { points: [start, advance(start, bend), advance(end, -bend), end], tip };
}

/** A short arrow out of, or into, the side of a box, which stands for a long one to or from a hub. */
export function stubRoute(box: Rect, outgoing: boolean, direction: Direction): Route {
  const [axis, extent] = direction === "down" ? (["x", "width"] as const) : (["y", "height"] as const);
  const start = outgoing ? box[axis] + box[extent] : box[axis] - STUB_LENGTH;
  const point = (along: number): Point => ({ ...centre(box), [axis]: start + along });
  const end = point(STUB_LENGTH - HEAD_LENGTH);
  return { points: [point(0), point(0), end, end], tip: point(STUB_LENGTH) };
}

export function mapRoute({ points, tip }: Route, move: (point: Point) => Point): Route {
  return { points: points.map(move), tip: move(tip) };
}

/** One route along all of these. They go down where they meet, and are nudged in line to mend rounding errors. */
export function joinRoutes(routes: Route[]): Route {
  return routes.reduce(({ points }, next) => {
    const [end, start] = [at(points, points.length - 1), at(next.points, 0)];
    let isStraight = true;
    const nudged = mapRoute(next, ({ x, y }) => {
      isStraight &&= x === start.x;
      return { x: isStraight ? end.x : x, y };
    });
    return { points: [...points, end, at(nudged.points, 0), ...nudged.points], tip: nudged.tip };
  });
}

/** How far apart the route's ends are. */
export function span({ points, tip }: Route): number {
  return distance(at(points, 0), tip);
}

/** The point a `fraction` of the way through the route's curves. */
export function pointAlong({ points }: Route, fraction: number): Point {
  const curves = (points.length - 1) / 3;
  const curve = Math.min(Math.floor(fraction * curves), curves - 1);
  const t = fraction * curves - curve;
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t ** 2 * (1 - t), t ** 3];
  const blend = (axis: keyof Point) =>
    weights.reduce((sum, weight, index) => sum + weight * at(points, 3 * curve + index)[axis], 0);
  return { x: blend("x"), y: blend("y") };
}

/** A curve's halves, by de Casteljau's rule. */
function halves(curve: Point[]): [Point[], Point[]] {
  if (curve.length === 1) return [curve, curve];
  const middles = curve.slice(1).map((point, index) => centre(around([at(curve, index), point])));
  const [first, second] = halves(middles);
  return [
    [at(curve, 0), ...first],
    [...second, at(curve, curve.length - 1)],
  ];
}

function coverCurve(curve: Point[], splits: number): Rect[] {
  const hull = around(curve);
  if (splits === 0 || Math.min(hull.width, hull.height) <= COVER.thickness) return [hull];
  return halves(curve).flatMap((half) => coverCurve(half, splits - 1));
}

/** Thin rectangles that together cover all of an arrow, its head too. */
export function cover({ points, tip }: Route): Rect[] {
  const rects = [grow(around([at(points, points.length - 1), tip]), HEAD_HALF_WIDTH)];
  for (let start = 0; start + 3 < points.length; start += 3) {
    rects.push(...coverCurve(points.slice(start, start + 4), COVER.splits).map((rect) => grow(rect, 1)));
  }
  return rects;
}

const pair = ({ x, y }: Point) => `${x.toFixed(1)},${y.toFixed(1)}`;

export function linePath({ points }: Route): string {
  return `M${pair(at(points, 0))}C${points.slice(1).map(pair).join(" ")}`;
}

export function headPath({ points, tip }: Route): string {
  const end = at(points, points.length - 1);
  const scale = HEAD_HALF_WIDTH / (distance(end, tip) || 1);
  const [dx, dy] = [(end.y - tip.y) * scale, (tip.x - end.x) * scale];
  return `M${pair(tip)}L${pair({ x: end.x + dx, y: end.y + dy })} ${pair({ x: end.x - dx, y: end.y - dy })}Z`;
}
