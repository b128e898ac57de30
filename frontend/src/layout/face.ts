/** Arranges what is written on a box, or on the header of an open one, and so finds its size. */
import type { PillRole } from "../canvas/paint";
import { at, wrap } from "../collections";
import type { Point, Rect, Size } from "../geometry";
import { LOOK } from "../look";
import type { Box, Chip } from "../protocol";
import { RecentCache } from "../RecentCache";
import { changeMark, frozenMark, isPart, repeatsMark } from "./marks";
import type { Direction } from "./problem";
import { BADGE_FONT, OP_FONT, printable, SMALL_FONT, textWidth, TITLE_FONT, type Font } from "./text";

/** Placed by its left end and its middle height. */
export interface Text extends Point {
  text: string;
  font: Font;
}

type Role = "label" | "caption" | PillRole;

/** A piece of writing. `role` gives its classes and its paint; a pill fills `rect`. */
export interface Piece {
  role: Role;
  text: Text;
  rect: Rect;
}

export interface Face extends Size {
  pieces: Piece[];
  /** The centre of the control that opens or closes the box. */
  toggle: Point | null;
  pager: { previous: Point; next: Point } | null;
}

/** A piece that has a size, and no place yet. */
export interface Item extends Size {
  role: Role;
  text: string;
  font: Font;
  /** On each side of the text. */
  padding: number;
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

function words(role: Role, given: string, font: Font, height: number, padding = 0): Item {
  const text = printable(given);
  return { role, text, font, padding, width: textWidth(text, font) + 2 * padding, height };
}

function pill(role: PillRole, text: string, font: Font): Item {
  return words(role, text, font, PILL.lineHeight, PILL.padding);
}

export function chipRole({ kind, shared }: Chip): PillRole {
  return shared ? `chip ${kind} shared` : `chip ${kind}`;
}

function chipItem(chip: Chip): Item {
  return pill(chipRole(chip), chip.shared ? `${LOOK.sharedSign} ${chip.text}` : chip.text, SMALL_FONT);
}

const widthOf = (row: Item[]) => row.reduce((sum, { width }) => sum + width + GAP, -GAP);

/** Top to bottom, height is dear and width is cheap, so the caption and the detail share a line. */
function smallLines({ label, op, gist, caption, detail, open }: Box, direction: Direction): string[] {
  // Settings follow a class without a stop: "Conv2D 3×3, 64".
  const what = caption === op && caption !== label ? [`${caption} ${gist}`.trim()] : [gist, caption];
  const lines = [...what, detail].filter((text) => text && text !== label);
  const joined = lines.join(" · ");
  return joined && !open && direction === "down" && joined.length <= LOOK.longestJoinedLine
    ? [joined]
    : lines;
}

/** The title's row is the first. */
export function rowsOf(box: Box, direction: Direction): Item[][] {
  const pills = (role: PillRole, text: string | null) => (text ? [pill(role, text, BADGE_FONT)] : []);
  const title = [
    words("label", box.label, isPart(box) || box.open ? TITLE_FONT : OP_FONT, LINE_HEIGHT.title),
    ...pills("badge", box.badge),
    ...pills("mark frozen", frozenMark(box)),
    ...pills("mark amount", box.amount?.text ?? null),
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
    ...pills("mark change", changeMark(box)).map((mark) => [mark]),
    ...pills("mark finding", box.finding).map((mark) => [mark]),
    ...pills("mark repeats", repeatsMark(box)).map((mark) => [mark]),
    ...wrap(chips, (row) => widthOf(row) <= CHIP_ROW_WIDTH),
  ];
}

function placeRow(row: Item[], left: number, y: number): Piece[] {
  return row.map(({ role, text, font, padding, width }) => {
    const x = left;
    left += width + GAP;
    const rect = { x, y: y - PILL.height / 2, width, height: PILL.height };
    return { role, rect, text: { text, font, x: x + padding, y } };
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
  const writing = [box.label, box.op, box.gist, box.caption, box.detail, box.chips];
  const marks = [
    changeMark(box),
    box.badge,
    box.finding,
    box.verdict,
    box.frozen,
    box.repeats,
    box.amount?.text,
  ];
  const key = JSON.stringify([writing, marks, box.kind, box.open, box.page, direction, leastWidth]);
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
