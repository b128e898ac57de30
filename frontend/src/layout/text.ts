/** The type of the picture. It is set here, not in CSS, so that what is measured is what is drawn. */

export interface Font {
  size: number;
  weight: number;
}

export const FONT_FAMILY = 'Roboto, "Helvetica Neue", Arial, sans-serif';
export const OP_FONT: Font = { size: 13, weight: 400 };
export const TITLE_FONT: Font = { size: 13, weight: 700 };
export const SMALL_FONT: Font = { size: 11, weight: 400 };
export const BADGE_FONT: Font = { size: 11, weight: 700 };

const MAX_REMEMBERED = 20_000;
const widths = new Map<string, number>();
const context = document.createElement("canvas").getContext("2d");

export function textWidth(text: string, { size, weight }: Font): number {
  const key = `${size} ${weight} ${text}`;
  let width = widths.get(key);
  if (width === undefined) {
    if (context) context.font = `${weight} ${size}px ${FONT_FAMILY}`;
    // Where canvases are switched off, an em a letter is wide enough.
    width = Math.ceil(context?.measureText(text).width ?? text.length * size);
    if (widths.size >= MAX_REMEMBERED) widths.clear();
    widths.set(key, width);
  }
  return width;
}
