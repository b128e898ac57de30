// The width of each letter, for `draw`, which has no canvas to measure text with. Arimo has Arial's widths.
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import opentype from "opentype.js";

const require = createRequire(import.meta.url);

async function widthsIn(style) {
  const file = await readFile(require.resolve(`@expo-google-fonts/arimo/${style}/Arimo_${style}.ttf`));
  const font = opentype.parse(new Uint8Array(file).buffer, { lowMemory: true });
  const widths = Object.entries(font.tables.cmap.glyphIndexMap).map(([code, glyph]) => [
    String.fromCodePoint(Number(code)),
    Number((font.glyphs.get(glyph).advanceWidth / font.unitsPerEm).toFixed(3)),
  ]);
  return Object.fromEntries(widths);
}

export async function letterWidths() {
  return { 400: await widthsIn("400Regular"), 700: await widthsIn("700Bold") };
}
