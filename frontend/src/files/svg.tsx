/** A picture as an SVG file that stands alone. The tab's download and `draw` both come from here. */
import renderToString from "preact-render-to-string/jsx";
import { Line } from "../canvas/Line";
import { Medium } from "../canvas/medium";
import { boxPaint } from "../canvas/paint";
import type { Palette } from "../canvas/palette";
import { Scene } from "../canvas/Scene";
import { centre, grow, union, type Point, type Rect, type Size } from "../geometry";
import type { Picture } from "../layout/picture";
import { FONT_FAMILY, HEADING_FONT, OP_FONT, printable, SMALL_FONT, textWidth } from "../layout/text";
import { footerOf, type Phrase } from "./footer";
import type { Style } from "./style";

const MARGIN = 16;
const FOOTER = { above: 24, lineHeight: 16, leastWidth: 340, mostWidth: 720, gap: 10 };
const HEADING = { lineHeight: 21, below: 12 };
const SWATCH = { width: 16, height: 11, room: 21 };
// Browsers give an empty image beyond these, instead of an error.
const PNG = { scale: 2, maxSide: 16_000, maxPixels: 64e6 };

export interface SvgFile extends Size {
  svg: string;
}

const swatchRoom = ({ hue }: Phrase) => (hue === undefined ? 0 : SWATCH.room);
const widthOf = (line: Phrase[]) =>
  line.reduce((sum, part) => sum + swatchRoom(part) + textWidth(part.text, SMALL_FONT) + FOOTER.gap, 0);

function Footer({ lines, corner, palette }: { lines: Phrase[][]; corner: Point; palette: Palette }) {
  const phrases = lines.flatMap((line, row) =>
    line.map((phrase, column) => {
      const x = corner.x + widthOf(line.slice(0, column));
      const y = corner.y + (row + 0.5) * FOOTER.lineHeight;
      const { width, height } = SWATCH;
      const swatch = phrase.hue !== undefined && boxPaint({ kind: "op", open: null }, phrase.hue, palette);
      const text = { text: phrase.text, font: SMALL_FONT, x: x + swatchRoom(phrase), y };
      return (
        <>
          {swatch && <rect x={x} y={y - height / 2} width={width} height={height} rx={3} {...swatch.body} />}
          <Line class="note" line={text} fill={palette.colour("muted")} />
        </>
      );
    }),
  );
  return <g font-family={FONT_FAMILY}>{phrases}</g>;
}

/** The title and the totals, centred above the picture. */
function headingOf({ title, totals }: Style, bounds: Rect) {
  const given = [
    { text: printable(title ?? ""), font: HEADING_FONT, colour: "ink" as const },
    { text: totals, font: OP_FONT, colour: "muted" as const },
  ].filter(({ text }) => text);
  return given.map((line, row) => {
    const [width, height] = [textWidth(line.text, line.font), HEADING.lineHeight];
    const y = bounds.y - HEADING.below - (given.length - row) * height;
    return { ...line, rect: { x: centre(bounds).x - width / 2, y, width, height } };
  });
}

export function svgFile(picture: Picture, style: Style, palette: Palette): SvgFile {
  const { bounds, view } = picture;
  const room = Math.min(Math.max(bounds.width, FOOTER.leastWidth), FOOTER.mostWidth);
  const lines = footerOf(view, style, (line) => widthOf(line) <= room);
  const size = { width: Math.max(0, ...lines.map(widthOf)), height: lines.length * FOOTER.lineHeight };
  const corner = {
    x: bounds.x + Math.min(0, (bounds.width - size.width) / 2),
    y: bounds.y + bounds.height + FOOTER.above,
  };
  const heading = headingOf(style, bounds);
  const footerRect = { ...corner, ...size };
  const page = grow(
    union([bounds, ...heading.map(({ rect }) => rect), ...(lines.length > 0 ? [footerRect] : [])]),
    MARGIN,
  );
  const [x, y] = [Math.floor(page.x), Math.floor(page.y)];
  const [width, height] = [Math.ceil(page.width), Math.ceil(page.height)];
  const markup = renderToString(
    <svg
      xmlns="http://www.w3.org/2000/svg"
      width={width}
      height={height}
      viewBox={`${x} ${y} ${width} ${height}`}
    >
      <Medium.Provider value={{ palette, isStill: true }}>
        <rect x={x} y={y} width={width} height={height} fill={palette.colour("paper")} />
        <g font-family={FONT_FAMILY}>
          {heading.map(({ text, font, colour, rect }) => (
            <Line
              class="title"
              line={{ text, font, x: rect.x, y: centre(rect).y }}
              fill={palette.colour(colour)}
            />
          ))}
        </g>
        <Scene picture={picture} colourBy={style.colourBy} />
        <Footer lines={lines} corner={corner} palette={palette} />
      </Medium.Provider>
    </svg>,
    {},
    { xml: true, jsx: false, pretty: false },
  );
  // XML allows no control character, not even in an attribute, and no "]]>" in text.
  return { svg: printable(markup).replaceAll("]]>", "]]&gt;"), width, height };
}

/** How many pixels a PNG has for each unit of the SVG. */
export function pngScale({ width, height }: Size): number {
  return Math.min(
    PNG.scale,
    PNG.maxSide / Math.max(width, height),
    Math.sqrt(PNG.maxPixels / (width * height)),
  );
}
