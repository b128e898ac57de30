/**
 * Finds each arrow's label a free spot beside its line. Labels are kept out of the layout, where they
 * would bend the lines.
 */
import { distance, grow, type Point, type Rect, type Size } from "../geometry";
import { Obstacles } from "./obstacles";
import type { Route } from "./problem";
import { cover, pointAlong, span } from "./routes";
import { SMALL_FONT, textWidth } from "./text";

const LABEL_HEIGHT = 12;
// The wider one clears a slanting line.
const CLEARANCES = [6, 14];
const SHORT_LINE = 135;
const STOPS = { first: 19, spacing: 6, most: 50, perCurve: 12 };

/** Points along a line, backwards from `skipped` before its tip. Nearer its start, others may share the line. */
function* stopsAlong(route: Route, skipped: number): Generator<Point> {
  const samples = ((route.points.length - 1) / 3) * STOPS.perCurve;
  let [here, toGo, count] = [route.tip, skipped, 0];
  for (let sample = samples; sample >= 0; sample--) {
    const next = pointAlong(route, sample / samples);
    for (; distance(here, next) > toGo; toGo = STOPS.spacing) {
      const share = toGo / distance(here, next);
      here = { x: here.x + share * (next.x - here.x), y: here.y + share * (next.y - here.y) };
      yield here;
      if (++count === STOPS.most) return;
    }
    toGo -= distance(here, next);
    here = next;
  }
}

/** The best places first. A short line has its label at the middle. */
function* spotsAlong(route: Route, size: Size): Generator<[spot: Rect, clearance: number]> {
  const skipped = span(route) <= SHORT_LINE ? span(route) / 2 : STOPS.first;
  for (const { x, y } of stopsAlong(route, skipped)) {
    for (const clearance of CLEARANCES) {
      yield [{ ...size, x: x + clearance, y: y - size.height / 2 }, clearance];
      yield [{ ...size, x: x - clearance - size.width, y: y - size.height / 2 }, clearance];
      yield [{ ...size, x: x - size.width / 2, y: y - clearance - size.height }, clearance];
      yield [{ ...size, x: x - size.width / 2, y: y + clearance }, clearance];
    }
  }
}

function sidesOf(frame: Rect): Rect[] {
  const level = [frame.y, frame.y + frame.height].map((y) => ({ ...frame, y, height: 0 }));
  const upright = [frame.x, frame.x + frame.width].map((x) => ({ ...frame, x, width: 0 }));
  return [...level, ...upright];
}

/** A label that could only cover a box, a line or another label gets null; the details still give the shape. */
export function placeLabels(
  arrows: { label: string; route: Route }[],
  faces: Rect[],
  frames: Rect[],
  drawn: Route[],
): (Rect | null)[] {
  if (!arrows.some(({ label }) => label)) return arrows.map(() => null);
  const taken = new Obstacles(faces.map((face) => grow(face, 1)));
  const labelOf = new Map(arrows.map(({ label, route }) => [route, label]));
  const covers = new Map(
    drawn.flatMap((route) => cover(route).map((part) => [part, labelOf.get(route)] as const)),
  );
  const lines = new Obstacles([...covers.keys()]);
  const sides = new Obstacles(frames.flatMap(sidesOf));

  return arrows.map(({ label, route }) => {
    if (!label) return null;
    let spot: Rect | null = null;
    for (const [rect, clearance] of spotsAlong(route, {
      width: textWidth(label, SMALL_FONT),
      height: LABEL_HEIGHT,
    })) {
      if (taken.touch(rect) || lines.touch(rect)) continue;
      // It would be read as the shape of any line that is as near as its own.
      if (lines.touch(grow(rect, clearance), (part) => covers.get(part) !== label)) continue;
      const isClear = !sides.touch(rect);
      if (isClear || !spot) spot = rect;
      if (isClear) break;
    }
    if (spot) taken.add(grow(spot, 3));
    return spot;
  });
}
