/** The type of the picture. It is set here, not in CSS, so that what is measured is what is drawn. */

export interface Font {
  size: number;
  weight: number;
}

// These four have the same widths, so a picture has one shape on nearly every machine.
export const FONT_FAMILY = "Arial, Helvetica, 'Liberation Sans', Arimo, sans-serif";
export const HEADING_FONT: Font = { size: 17, weight: 700 };
export const OP_FONT: Font = { size: 13, weight: 400 };
export const TITLE_FONT: Font = { size: 13, weight: 700 };
export const SMALL_FONT: Font = { size: 11, weight: 400 };
export const BADGE_FONT: Font = { size: 11, weight: 700 };

const MAX_REMEMBERED = 20_000;
const widths = new Map<string, number>();
let context: CanvasRenderingContext2D | null | undefined;

function measureOnCanvas(text: string, { size, weight }: Font): number {
  context ??= document.createElement("canvas").getContext("2d");
  if (context) context.font = `${weight} ${size}px ${FONT_FAMILY}`;
  // Where canvases are switched off, an em a letter is wide enough.
  return Math.ceil(context?.measureText(text).width ?? text.length * size);
}

let measure = measureOnCanvas;

/** For where there is no page. */
export function measureWith(other: typeof measure): void {
  measure = other;
}

export function textWidth(text: string, font: Font): number {
  const key = `${font.size} ${font.weight} ${text}`;
  let width = widths.get(key);
  if (width === undefined) {
    width = measure(text, font);
    if (widths.size >= MAX_REMEMBERED) widths.clear();
    widths.set(key, width);
  }
  return width;
}

const NAMED_ESCAPES: Partial<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** A name may hold control characters, which XML refuses and a terminal obeys. They become their escapes. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Noncharacter_Code_Point}]/gu, escaped);
}

/** As Python spells it, so that a name reads the same in a picture and in the report. */
function escaped(sign: string): string {
  const code = sign.codePointAt(0) ?? 0;
  const [letter, digits] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
  return NAMED_ESCAPES[sign] ?? `\\${letter}${code.toString(16).padStart(digits, "0")}`;
}
