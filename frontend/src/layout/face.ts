/** Arranges what is written on a box, or on the header of an open one, and so finds its size. */
import type { Point, Rect, Size } from "../geometry";
import type { Box, Chip } from "../protocol";
import { RecentCache } from "../RecentCache";
import { BADGE_FONT, OP_FONT, SMALL_FONT, textWidth, TITLE_FONT, type Font } from "./text";

/** Placed by its left end and its middle height. */
export interface Text extends Point {
  text: string;
  font: Font;
}

export interface Pill {
  rect: Rect;
  text: Text;
}

export interface Face extends Size {
  label: Text;
  caption: Text | null;
  badge: Pill | null;
  chips: (Pill & { chip: Chip })[];
  /** The centre of the control that opens or closes the box. */
  toggle: Point | null;
  pager: { previous: Point; text: Text; next: Point } | null;
}

export const CONTROL_SIZE = 16;
const PADDING = { x: 10, y: 5 };
const GAP = 6;
const TITLE_HEIGHT = 18;
const CAPTION_HEIGHT = 13;
const PILL = { height: 16, padding: 5, gap: 3 };
const CHIP_ROW_WIDTH = 210;
const SHORT_CHIP_WIDTH = 60;
const MIN_WIDTH = 56;

export const SHARED_MARK = "⇄";

function pill(text: string, font: Font, x: number, y: number): Pill {
  const rect = { x, y, width: textWidth(text, font) + 2 * PILL.padding, height: PILL.height };
  return { rect, text: { text, font, x: x + PILL.padding, y: y + PILL.height / 2 } };
}

const rightOf = ({ x, text, font }: Text) => x + textWidth(text, font);

function flowChips(chips: Chip[], origin: Point, rowWidth: number): Face["chips"] {
  let { x, y } = origin;
  return chips.map((chip) => {
    const text = chip.shared ? `${SHARED_MARK} ${chip.text}` : chip.text;
    if (x > origin.x && x + textWidth(text, SMALL_FONT) > origin.x + rowWidth) {
      [x, y] = [origin.x, y + PILL.height + PILL.gap];
    }
    const placed = pill(text, SMALL_FONT, x, y);
    x += placed.rect.width + PILL.gap;
    return { ...placed, chip };
  });
}

function placePager(page: NonNullable<Box["page"]>, left: number, y: number): Face["pager"] {
  const x = left + CONTROL_SIZE + GAP;
  const text = { text: `${page.index + 1} of ${page.count}`, font: SMALL_FONT, x, y };
  const next = { x: rightOf(text) + GAP + CONTROL_SIZE / 2, y };
  return { previous: { x: left + CONTROL_SIZE / 2, y }, text, next };
}

function arrangeFace(box: Box): Face {
  const titleY = PADDING.y + TITLE_HEIGHT / 2;
  const toggle = box.open === null ? null : { x: GAP + 2 + CONTROL_SIZE / 2, y: titleY };
  const left = toggle ? toggle.x + CONTROL_SIZE / 2 + GAP : PADDING.x;
  const font = box.open !== null || box.kind === "layer" ? TITLE_FONT : OP_FONT;
  const label = { text: box.label, font, x: left, y: titleY };
  let right = rightOf(label);
  let bottom = PADDING.y + TITLE_HEIGHT;

  const badge = box.badge ? pill(box.badge, BADGE_FONT, right + GAP, titleY - PILL.height / 2) : null;
  if (badge) right = badge.rect.x + badge.rect.width;

  const pager = box.page && box.page.count > 1 ? placePager(box.page, right + 2 * GAP, titleY) : null;
  if (pager) right = pager.next.x + CONTROL_SIZE / 2;

  let caption: Text | null = null;
  if (box.caption && box.caption !== box.label) {
    caption = { text: box.caption, font: SMALL_FONT, x: left, y: bottom + CAPTION_HEIGHT / 2 };
    right = Math.max(right, rightOf(caption));
    bottom += CAPTION_HEIGHT;
  }

  // A lone short constant fits beside the text, and spares a tall graph a line in most of its boxes.
  const [onlyChip] = box.chips.length === 1 && !toggle && !badge ? box.chips : [];
  const beside = onlyChip?.kind === "constant" && textWidth(onlyChip.text, SMALL_FONT) <= SHORT_CHIP_WIDTH;
  const chipsOrigin = beside
    ? { x: right + GAP, y: (bottom + PADDING.y - PILL.height) / 2 }
    : { x: left, y: bottom + PILL.gap };
  const chips = flowChips(box.chips, chipsOrigin, Math.max(CHIP_ROW_WIDTH, right - left));
  for (const { rect } of chips) {
    right = Math.max(right, rect.x + rect.width);
    if (!beside) bottom = rect.y + rect.height + 2;
  }

  const width = Math.max(MIN_WIDTH, right + PADDING.x);
  if (!toggle && !badge && chips.length === 0) {
    for (const line of caption ? [label, caption] : [label])
      line.x = (width - textWidth(line.text, line.font)) / 2;
  }
  return { width, height: bottom + PADDING.y, label, caption, badge, chips, toggle, pager };
}

const faces = new RecentCache<Face>(10_000);

/** Boxes that look alike get the same object, by which drawing knows that it has nothing to change. */
export function faceOf(box: Box): Face {
  const key = JSON.stringify([box.label, box.caption, box.badge, box.kind, box.open, box.page, box.chips]);
  const face = faces.get(key) ?? arrangeFace(box);
  faces.set(key, face);
  return face;
}
