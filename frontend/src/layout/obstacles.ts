import { append } from "../collections";
import { overlap, type Rect } from "../geometry";

const CELL = 128;

function cellsOf({ x, y, width, height }: Rect): string[] {
  const cells = [];
  for (let column = Math.floor(x / CELL); column * CELL <= x + width; column++) {
    for (let row = Math.floor(y / CELL); row * CELL <= y + height; row++) cells.push(`${column} ${row}`);
  }
  return cells;
}

/** Rectangles in a grid, so that a test looks only at those nearby. */
export class Obstacles {
  private readonly cells = new Map<string, Rect[]>();

  constructor(rects: Rect[]) {
    for (const rect of rects) this.add(rect);
  }

  add(rect: Rect): void {
    for (const cell of cellsOf(rect)) append(this.cells, cell, rect);
  }

  touch(rect: Rect, counts: (own: Rect) => boolean = () => true): boolean {
    const isHit = (own: Rect) => overlap(rect, own) && counts(own);
    return cellsOf(rect).some((cell) => this.cells.get(cell)?.some(isHit));
  }
}
