/** Arranges what is written on a box, or on the header of an open one, and so finds its size. */
import { at } from "../collections";
import type { Point, Rect, Size } from "../geometry";
import { LOOK } from "../look";
import type { Box, Chip } from "../protocol";
import { RecentCache } from "../RecentCache";
import { frozenMark, isPart, repeatsMark } from "./marks";
import type { Direction } from "./problem";
import { BADGE_FONT, OP_FONT, SMALL_FONT, textWidth, TITLE_FONT, type Font } from "./text";

/** Placed by its left end and its middle height. */
export interface Text extends Point {
  text: string;
  font: Font;
}

/** A piece of writing. `role` gives its classes; one with a `pill` is set in that shape. */
export interface Piece {
  role: string;
  text: Text;
  pill: Rect | null;
}

export interface Face extends Size {
  pieces: Piece[];
  /** The centre of the control that opens or closes the box. */
  toggle: Point | null;
  pager: { previous: Point; next: Point } | null;
}

/** A piece that has a size, and no place yet. */
interface Item extends Size {
  role: string;
  text: string;
  font: Font;
  isPill: boolean;
}

export const CONTROL_SIZE = 16;
const PADDING = { x: 11, y: 6 };
const GAP = 5;
const TOGGLE = { left: 7, room: 17 };
const LINE_HEIGHT = { title: 18, small: 14 };
const PILL = { height: 16, padding: 6, lineHeight: 20 };
const CHIP_ROW_WIDTH = 210;
const SHORT_CHIP_WIDTH = 72;
const MIN_WIDTH = 60;
const JUNCTION: Face = { width: 12, height: 12, pieces: [], toggle: null, pager: null };

function words(role: string, text: string, font: Font, height: number): Item {
  return { role, text, font, isPill: false, width: textWidth(text, font), height };
}

function pill(role: string, text: string, font: Font): Item {
  return {
    role,
    text,
    font,
    isPill: true,
    width: textWidth(text, font) + 2 * PILL.padding,
    height: PILL.lineHeight,
  };
}

function chipItem({ kind, text, shared }: Chip): Item {
  return shared
    ? pill(`chip ${kind} shared`, `${LOOK.sharedSign} ${text}`, SMALL_FONT)
    : pill(`chip ${kind}`, text, SMALL_FONT);
}

const widthOf = (row: Item[]) => row.reduce((sum, { width }) => sum + width + GAP, -GAP);

function wrap(items: Item[], width: number): Item[][] {
  const rows: Item[][] = [];
  for (const item of items) {
    const row = rows.at(-1);
    if (row && widthOf([...row, item]) <= width) row.push(item);
    else rows.push([item]);
  }
  return rows;
}

/** Top to bottom, height is dear and width is cheap, so the caption and the detail share a line. */
function smallLines({ label, caption, detail, open }: Box, direction: Direction): string[] {
  const lines = [caption, detail].filter((text) => text && text !== label);
  const joined = lines.join(" · ");
  return joined && !open && direction === "down" && joined.length <= LOOK.longestJoinedLine
    ? [joined]
    : lines;
}

/** The title's row is the first. */
function rowsOf(box: Box, direction: Direction): Item[][] {
  const pills = (role: string, text: string | null) => (text ? [pill(role, text, BADGE_FONT)] : []);
  const title = [
    words("label", box.label, isPart(box) || box.open ? TITLE_FONT : OP_FONT, LINE_HEIGHT.title),
    ...pills("badge", box.badge),
    ...pills("mark frozen", frozenMark(box)),
  ];
  const small = smallLines(box, direction).map((text) => [
    words("caption", text, SMALL_FONT, LINE_HEIGHT.small),
  ]);
  const chips = box.chips.map(chipItem);
  // A lone short constant fits beside the title, and spares a tall graph a line in most of its boxes.
  if (chips.length === 1 && at(box.chips, 0).kind === "constant" && widthOf(chips) <= SHORT_CHIP_WIDTH) {
    title.push(...chips.splice(0));
  }
  return [
    title,
    ...small,
    ...wrap(pills("mark repeats", repeatsMark(box)), 0),
    ...wrap(chips, CHIP_ROW_WIDTH),
  ];
}

function placeRow(row: Item[], left: number, y: number): Piece[] {
  return row.map(({ role, text, font, isPill, width }) => {
    const x = left;
    left += width + GAP;
    const pill = isPill ? { x, y: y - PILL.height / 2, width, height: PILL.height } : null;
    return { role, pill, text: { text, font, x: isPill ? x + PILL.padding : x, y } };
  });
}

/** The rows of a header start after its toggle; those of a closed box are centred. */
function arrangeFace(box: Box, direction: Direction, leastWidth: number): Face {
  if (box.kind === "junction") return JUNCTION;
  const rows = rowsOf(box, direction);
  const toggleRoom = box.open === null ? 0 : TOGGLE.room;
  const indent = PADDING.x + toggleRoom;
  const needed = rows.map((row, index) => {
    if (box.open) return indent + widthOf(row) + GAP;
    return widthOf(row) + 2 * (index === 0 ? indent : PADDING.x);
  });
  let width = Math.max(MIN_WIDTH, leastWidth, ...needed);

  let bottom = PADDING.y;
  const pieces = rows.flatMap((row) => {
    const height = Math.max(...row.map((item) => item.height));
    bottom += height;
    return placeRow(row, box.open ? indent : (width - widthOf(row)) / 2, bottom - height / 2);
  });
  const { y } = at(pieces, 0).text;
  const toggle = box.open === null ? null : { x: TOGGLE.left + CONTROL_SIZE / 2, y };

  let pager: Face["pager"] = null;
  if (box.page && box.page.count > 1) {
    const page = words("caption", `${box.page.index + 1} of ${box.page.count}`, SMALL_FONT, 0);
    const left = at(needed, 0) + 2 * GAP + CONTROL_SIZE;
    pieces.push(...placeRow([page], left, y));
    const beyond = GAP + CONTROL_SIZE / 2;
    pager = { previous: { x: left - beyond, y }, next: { x: left + page.width + beyond, y } };
    width = Math.max(width, pager.next.x + beyond);
  }
  return { width, height: bottom + (box.open ? 0 : PADDING.y), pieces, toggle, pager };
}

const faces = new RecentCache<Face>(10_000);

/** Boxes that look alike get the same object, by which drawing knows that it has nothing to change. */
function faceOf(box: Box, direction: Direction, leastWidth = 0): Face {
  const writing = [box.label, box.caption, box.detail, box.badge, box.frozen, box.repeats, box.chips];
  const key = JSON.stringify([writing, box.kind, box.open, box.page, direction, leastWidth]);
  const face = faces.get(key) ?? arrangeFace(box, direction, leastWidth);
  faces.set(key, face);
  return face;
}

/** Top to bottom, the closed parts of one frame get one width, so that they stack as a neat column. */
export function facesOf(boxes: Box[], direction: Direction): Face[] {
  const isEvened = (box: Box) => direction === "down" && isPart(box) && !box.open;
  const widths = new Map<string | null, number>();
  for (const box of boxes.filter(isEvened)) {
    const { width } = faceOf(box, direction);
    if (width <= LOOK.spacing.widestEvened)
      widths.set(box.parent, Math.max(width, widths.get(box.parent) ?? 0));
  }
  return boxes.map((box) => faceOf(box, direction, isEvened(box) ? widths.get(box.parent) : 0));
}
