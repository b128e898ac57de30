/** Stacks a frame's ranks as bands, and draws its legs: straight through the bands, curved in the gaps. */
import { at } from "../collections";
import { centre, clamp, overlap, union, type Point, type Rect } from "../geometry";
import { isLevel, type Layering } from "./lanes";
import type { End, Leg, Level, Placement } from "./level";
import { FRAME_PADDING, type Route } from "./problem";
import { directRoute, HEAD_LENGTH } from "./routes";

/** A leg's curve in the gap under the rank `gap`. Each end lies on the gap's upper side (0) or its lower (1). */
interface Turn {
  gap: number;
  from: { x: number; side: number };
  to: { x: number; side: number };
}

const CORNER = 22;
// Arrows of different kinds meet a box apart, by these shares of its corner.
const SHIFTS: Record<Leg["role"], number> = { data: 0, variable: 0.4, control: -0.4, copy: 0.8 };
const STRAIGHT = 2;
// A box is centred in its band, but beside a tall frame it stays near the top, where the first screen shows it.
const MOST_INSET = 40;
// A gap grows with the widest turn in it, or a broad fan would be one flat smear.
const SLOPE = { least: 1 / 7, mostAdded: 60 };

function turnsOf(level: Level, { ranks, lanes }: Layering, across: number[], index: number): Turn[] {
  const leg = at(level.legs, index);
  const { tail, head, role } = leg;
  const attached = ({ member, offset }: End, near: number) => {
    const [{ width, height }, middle] = [at(level.members, member), at(across, member)];
    if (offset !== null) return middle - width / 2 + offset;
    const corner = Math.min(CORNER, width / 2, height / 2);
    const [reach, shift] = [width / 2 - corner, SHIFTS[role] * corner];
    return clamp(near - shift, middle - reach, middle + reach) + shift;
  };
  const between = at(lanes, index).map((lane) => at(across, lane));
  const start = attached(tail, between[0] ?? attached(head, at(across, head.member)));
  const stops = [start, ...between, attached(head, between.at(-1) ?? start)];

  const [from, to] = [at(ranks, tail.member), at(ranks, head.member)];
  let x = start;
  return stops.slice(1).map((next, step) => {
    const [before, isLastTurn] = [x, step === between.length];
    if (Math.abs(next - x) > STRAIGHT) x = next;
    const turn = (gap: number, first: number, second: number) => ({
      gap,
      from: { x: before, side: first },
      to: { x, side: second },
    });
    if (isLevel(leg, ranks)) return turn(from - 1, 1, 1);
    return from < to ? turn(from + step, 0, 1) : turn(from - step, Number(step > 0), Number(isLastTurn));
  });
}

/** The gaps next to the gates are mere padding, unless a leg turns in them. */
function gapSizes(turns: Turn[], last: number, rankGap: number): number[] {
  const sizes = Array.from({ length: last }, (_, gap) =>
    gap === 0 || gap === last - 1 ? FRAME_PADDING : rankGap,
  );
  for (const { gap, from, to } of turns.filter(({ from, to }) => from.x !== to.x)) {
    const wanted = clamp(Math.abs(to.x - from.x) * SLOPE.least, rankGap, rankGap + SLOPE.mostAdded);
    sizes[gap] = Math.max(at(sizes, gap), wanted);
  }
  return sizes;
}

export function stack(level: Level, layering: Layering, across: number[]): Placement {
  const { members, legs, rankGap } = level;
  const { ranks, last } = layering;
  const turns = legs.map((_, index) => turnsOf(level, layering, across, index));
  const gaps = gapSizes(turns.flat(), last, rankGap);
  const depths = Array<number>(last + 1).fill(0);
  members.forEach(
    ({ height }, member) => (depths[at(ranks, member)] = Math.max(height, at(depths, at(ranks, member)))),
  );
  const tops = [0];
  gaps.forEach((gap, rank) => tops.push(at(tops, rank) + at(depths, rank) + gap));

  const rects = members.map(({ width, height }, member): Rect => {
    const rank = at(ranks, member);
    return {
      x: at(across, member) - width / 2,
      y: at(tops, rank) + Math.min((at(depths, rank) - height) / 2, MOST_INSET),
      width,
      height,
    };
  });

  const routes = legs.map((leg, index): Route => {
    const [from, to, own] = [at(rects, leg.tail.member), at(rects, leg.head.member), at(turns, index)];
    if (isLevel(leg, ranks)) {
      const { y } = centre(from.height < to.height ? from : to);
      const line = union([from, to].map((rect) => ({ x: centre(rect).x, y, width: 0, height: 0 })));
      if (rects.filter((rect) => overlap(rect, line)).length <= 2) {
        return directRoute({ ...from, y, height: 0 }, { ...to, y, height: 0 }, "right");
      }
    }
    const points: Point[] = [{ x: at(own, 0).from.x, y: from.y + (isLevel(leg, ranks) ? 0 : from.height) }];
    const lineTo = (point: Point) => points.push(at(points, points.length - 1), point, point);
    for (const turn of own.filter(({ from, to }) => from.x !== to.x)) {
      const sides = [at(tops, turn.gap + 1) - at(gaps, turn.gap), at(tops, turn.gap + 1) - HEAD_LENGTH];
      const y =
        turn.from.side === turn.to.side ? at(sides, 1 - turn.to.side) : (at(sides, 0) + at(sides, 1)) / 2;
      lineTo({ x: turn.from.x, y: at(sides, turn.from.side) });
      points.push({ x: turn.from.x, y }, { x: turn.to.x, y }, { x: turn.to.x, y: at(sides, turn.to.side) });
    }
    const tip = { x: at(own, own.length - 1).to.x, y: to.y };
    lineTo({ x: tip.x, y: tip.y - (leg.head.isWhole ? HEAD_LENGTH : 0) });
    return { points, tip };
  });
  return { rects, routes, height: at(tops, last) };
}
