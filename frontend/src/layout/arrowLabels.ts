/**
 * Finds each arrow's label a free spot beside its line. Labels are kept from Graphviz, which would bend
 * the lines around them and double the number of ranks.
 */
import { append } from "../collections";
import { clamp, grow, overlap, type Rect, type Size } from "../geometry";
import type { Route } from "./problem";
import { pointAlong, span } from "./routes";
import { SMALL_FONT, textWidth } from "./text";

const CELL = 96;
const LABEL_HEIGHT = 11;
// The wider one clears a slanting line.
const CLEARANCES = [5, 13];
// From the middle of a line towards its ends.
const FRACTIONS = Array.from({ length: 25 }, (_, step) => 0.5 + 0.04 * Math.ceil(step / 2) * (-1) ** step);
const HEAD_CLEARANCE = 4;
const LINE_SAMPLES = { spacing: 6, most: 60 };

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

/** The best places first. */
function* spotsAlong(route: Route, size: Size): Generator<Rect> {
  for (const fraction of FRACTIONS) {
    const { x, y } = pointAlong(route, fraction);
    for (const clearance of CLEARANCES) {
      yield { ...size, x: x + clearance, y: y - size.height / 2 };
      yield { ...size, x: x - clearance - size.width, y: y - size.height / 2 };
      yield { ...size, x: x - size.width / 2, y: y - clearance - size.height };
      yield { ...size, x: x - size.width / 2, y: y + clearance };
    }
  }
}

function traceLine(route: Route, lines: Obstacles): void {
  const samples = clamp(Math.ceil(span(route) / LINE_SAMPLES.spacing), 2, LINE_SAMPLES.most);
  lines.add(grow({ ...pointAlong(route, 1), width: 0, height: 0 }, HEAD_CLEARANCE));
  for (let sample = 0; sample <= samples; sample++) {
    lines.add(grow({ ...pointAlong(route, sample / samples), width: 0, height: 0 }, 1));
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
  if (!arrows.some(({ label }) => label)) return arrows.map(() => null);
  const taken = new Obstacles();
  const lines = new Obstacles();
  const sides = new Obstacles();
  for (const face of faces) taken.add(grow(face, 1));
  for (const side of frames.flatMap(sidesOf)) sides.add(side);
  for (const { route } of arrows) traceLine(route, lines);

  return arrows.map(({ label, route }) => {
    if (!label) return null;
    const size = { width: textWidth(label, SMALL_FONT), height: LABEL_HEIGHT };
    let [spot, lowest]: [Rect | null, number] = [null, Infinity];
    for (const rect of spotsAlong(route, size)) {
      if (taken.touch(rect)) continue;
      // Lying across another line is worse than lying across a frame's side.
      const cost = 2 * Number(lines.touch(rect)) + Number(sides.touch(rect));
      if (cost < lowest) [spot, lowest] = [rect, cost];
      if (cost === 0) break;
    }
    if (spot) taken.add(grow(spot, 3));
    return spot;
  });
}
