/**
 * Finds each arrow's label a free spot beside its line. Labels are kept from Graphviz, which would bend
 * the lines around them and double the number of ranks.
 */
import { append, at } from "../collections";
import { clamp, distance, grow, overlap, type Point, type Rect, type Size } from "../geometry";
import type { Route } from "./problem";
import { pointAlong } from "./routes";
import { SMALL_FONT, textWidth } from "./text";

const CELL = 96;
const LABEL_HEIGHT = 12;
const CLEARANCE = 5;
const FRACTIONS = [0.5, 0.35, 0.65, 0.2, 0.8, 0.1, 0.9];
const LINE_SAMPLES = { spacing: 8, most: 60 };

/** Rectangles in a grid, so that a test looks only at those nearby. */
class Obstacles {
  private readonly cells = new Map<string, Rect[]>();

  private cellsOf({ x, y, width, height }: Rect): string[] {
    const cells = [];
    for (let column = Math.floor(x / CELL); column * CELL <= x + width; column++) {
      for (let row = Math.floor(y / CELL); row * CELL <= y + height; row++) cells.push(`${column} ${row}`);
    }
    return cells;
  }

  add(rect: Rect): void {
    for (const cell of this.cellsOf(rect)) append(this.cells, cell, rect);
  }

  touch(rect: Rect): boolean {
    return this.cellsOf(rect).some((cell) => this.cells.get(cell)?.some((other) => overlap(rect, other)));
  }
}

function spotsAround({ x, y }: Point, size: Size): Rect[] {
  const { width, height } = size;
  const beside = [x + CLEARANCE, x - CLEARANCE - width].map((left) => ({ x: left, y: y - height / 2 }));
  const over = [y - CLEARANCE - height, y + CLEARANCE].map((top) => ({ x: x - width / 2, y: top }));
  return [...beside, ...over].map((corner) => ({ ...corner, ...size }));
}

function traceLine(route: Route, lines: Obstacles): void {
  const length = distance(at(route.points, 0), route.tip);
  const samples = clamp(Math.ceil(length / LINE_SAMPLES.spacing), 2, LINE_SAMPLES.most);
  for (let sample = 0; sample <= samples; sample++) {
    lines.add(grow({ ...pointAlong(route, sample / samples), width: 0, height: 0 }, 2));
  }
}

function sidesOf(frame: Rect): Rect[] {
  const level = [frame.y, frame.y + frame.height].map((y) => ({ ...frame, y, height: 0 }));
  const upright = [frame.x, frame.x + frame.width].map((x) => ({ ...frame, x, width: 0 }));
  return [...level, ...upright];
}

/** A label that could only cover a box or another label gets null; the details still give the shape. */
export function placeLabels(
  arrows: { label: string; route: Route }[],
  faces: Rect[],
  frames: Rect[],
): (Rect | null)[] {
  const taken = new Obstacles();
  const lines = new Obstacles();
  for (const face of faces) taken.add(face);
  for (const side of frames.flatMap(sidesOf)) lines.add(side);
  for (const { route } of arrows) traceLine(route, lines);

  return arrows.map(({ label, route }) => {
    if (!label) return null;
    const size = { width: textWidth(label, SMALL_FONT), height: LABEL_HEIGHT };
    const spots = FRACTIONS.flatMap((fraction) => spotsAround(pointAlong(route, fraction), size));
    const spot =
      spots.find((rect) => !taken.touch(rect) && !lines.touch(rect)) ??
      spots.find((rect) => !taken.touch(rect));
    if (spot) taken.add(grow(spot, 3));
    return spot ?? null;
  });
}
