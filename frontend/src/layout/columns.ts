/**
 * Breaks a frame's ranks into columns, as a newspaper does. The legs that pass a break run under their column,
 * up the gutter and over the top of the next, which keeps their order.
 *
 *     a          a  ┌─┐
 *     b    ->    b  │ c
 *     c          └──┘ d
 *     d
 */
import { at, cheapest } from "../collections";
import { around, distance, union, type Point } from "../geometry";
import type { Level, Placement } from "./level";
import type { Route } from "./problem";

const MOST_CROSSING = 4;
// A column may be this much too long or too short, to spare one line the way around.
const COST_OF_LINE = 90;
const TURN = { room: 16, spacing: 8, radius: 8 };
const GUTTER = 22;
const EPSILON = 0.01;

/** Under a rank. `lines` says how far across the legs pass it, from the left. */
interface Break {
  y: number;
  rank: number;
  lines: number[];
}

function curvesOf({ points }: Route): Point[][] {
  return Array.from({ length: (points.length - 1) / 3 }, (_, curve) =>
    points.slice(3 * curve, 3 * curve + 4),
  );
}

/** Legs only turn between two ranks, so at the foot of one they all go straight down. */
function crossing(route: Route, y: number): number {
  return curvesOf(route).find((curve) => at(curve, 3).y > y + EPSILON)?.[0]?.x ?? route.tip.x;
}

function possibleBreaks({ legs, members }: Level, ranks: number[], { rects, routes }: Placement): Break[] {
  const feet = new Map<number, number>();
  rects.forEach(({ y, height }, member) => {
    const rank = at(ranks, member);
    if (!at(members, member).gate) feet.set(rank, Math.max(y + height, feet.get(rank) ?? 0));
  });
  const spans = legs.map(({ tail, head }, leg) => ({
    from: at(ranks, tail.member),
    to: at(ranks, head.member),
    isLevel: ranks[tail.member] === ranks[head.member] && tail.isWhole && head.isWhole,
    route: at(routes, leg),
  }));
  const inner = [...feet].sort(([a], [b]) => a - b).slice(0, -1);
  return inner.flatMap(([rank, y]) => {
    if (spans.some(({ from, to, isLevel }) => !isLevel && to <= rank && rank <= from)) return []; // a loop
    const passing = spans.filter(({ from, to }) => from <= rank && rank < to);
    const lines = [...new Set(passing.map(({ route }) => crossing(route, y)))].sort((a, b) => a - b);
    return lines.length <= MOST_CROSSING ? [{ y, rank, lines }] : [];
  });
}

function chooseBreaks(possible: Break[], height: number, count: number): Break[] {
  const chosen = Array.from({ length: count - 1 }, (_, index) => {
    const ideal = ((index + 1) * height) / count;
    return cheapest(possible, ({ y, lines }) => Math.abs(y - ideal) + COST_OF_LINE * lines.length) ?? [];
  });
  return [...new Set(chosen.flat())];
}

/** The curves of a line with round corners, without its first point. */
function rounded(corners: Point[]): Point[] {
  const towards = (from: Point, to: Point): Point => {
    const share = Math.min(TURN.radius / distance(from, to), 0.5);
    return { x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y) };
  };
  return corners.slice(1).flatMap((corner, before) => {
    const next = corners[before + 2];
    if (!next) return [corner, corner, corner];
    const start = towards(corner, at(corners, before));
    return [start, start, start, corner, corner, towards(corner, next)];
  });
}

/** A route's points for each column that it passes, cut off at the breaks. */
function split(route: Route, breaks: Break[]): Point[][] {
  let piece = [at(route.points, 0)];
  const pieces = [piece];
  let top = -Infinity;
  for (const curve of curvesOf(route)) {
    for (const { y } of breaks.slice(pieces.length - 1).filter(({ y }) => at(curve, 3).y > y + EPSILON)) {
      const cut = { x: at(curve, 0).x, y: (top = y) };
      piece.push(cut, cut, cut);
      pieces.push((piece = [cut]));
    }
    piece.push(...curve.slice(1).map(({ x, y }) => ({ x, y: Math.max(y, top) })));
  }
  return pieces;
}

/** Gives fewer than `count` columns where there is no place to break. */
export function inColumns(level: Level, ranks: number[], placement: Placement, count: number): Placement {
  const breaks =
    count > 1 ? chooseBreaks(possibleBreaks(level, ranks, placement), placement.height, count) : [];
  if (breaks.length === 0) return placement;
  const columnOf = (member: number) => breaks.filter(({ rank }) => rank < at(ranks, member)).length;
  const legs = level.legs.map(({ tail, head }, leg) => {
    const [first, route] = [columnOf(tail.member), at(placement.routes, leg)];
    return { first, route, head, pieces: split(route, breaks.slice(first, columnOf(head.member))) };
  });

  const turnRoom = (line: number) => TURN.room + line * TURN.spacing;
  let [left, height] = [0, 0];
  const columns = Array.from({ length: breaks.length + 1 }, (_, column) => {
    const [above, below] = [breaks[column - 1], breaks[column]];
    const extent = union([
      ...placement.rects.filter((_, member) => columnOf(member) === column),
      ...legs.flatMap(({ first, pieces }) =>
        pieces[column - first] ? [around(at(pieces, column - first))] : [],
      ),
    ]);
    const shift = { x: left - extent.x, y: above ? turnRoom(above.lines.length + 1) - above.y : 0 };
    const gutter = left + extent.width + GUTTER;
    left = gutter + (below?.lines.length ?? 0) * TURN.spacing + GUTTER;
    height = Math.max(
      height,
      shift.y + (below ? below.y + turnRoom(below.lines.length + 1) : placement.height),
    );
    return {
      gutter,
      move: <Place extends Point>(p: Place): Place => ({ ...p, x: p.x + shift.x, y: p.y + shift.y }),
    };
  });

  /** The line furthest right takes the inside of the lower bend, and the outside of the upper. */
  function wayAround(column: number, cut: Point): Point[] {
    const { lines } = at(breaks, column);
    const line = Math.max(lines.indexOf(cut.x), 0);
    const inwards = lines.length - 1 - line;
    const [from, to] = [at(columns, column).move(cut), at(columns, column + 1).move(cut)];
    const x = at(columns, column).gutter + inwards * TURN.spacing;
    const [low, high] = [from.y + turnRoom(inwards), to.y - TURN.radius - line * TURN.spacing];
    return rounded([from, { x: from.x, y: low }, { x, y: low }, { x, y: high }, { x: to.x, y: high }, to]);
  }

  const isExit = (member: number) => at(level.members, member).gate === "exit";
  const routes = legs.map(({ first, route, head, pieces }): Route => {
    const points = pieces.flatMap((piece, index) => {
      const moved = piece.map(at(columns, first + index).move);
      return index === 0 ? moved : [...wayAround(first + index - 1, at(piece, 0)), ...moved.slice(1)];
    });
    const tip = at(columns, columnOf(head.member)).move(route.tip);
    if (!isExit(head.member)) return { points, tip };
    const end = { x: tip.x, y: height };
    return { points: [...points, tip, end, end], tip: end };
  });
  const rects = placement.rects.map((rect, member) => ({
    ...at(columns, columnOf(member)).move(rect),
    ...(isExit(member) && { y: height }),
  }));
  return { rects, routes, height };
}
