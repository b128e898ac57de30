/** How a colour of look.json is spelled: as a variable that follows the page's theme, or outright for a file. */
import { clamp } from "../geometry";
import { LOOK } from "../look";

type Theme = typeof LOOK.themes.light;
export type Colour = keyof Theme["colours"];

/** A hue, which tints a box and its outline; or the name of a quieter fill, under a plain outline. */
export type Hue = number | Colour;

export interface Palette {
  colour: (name: Colour) => string;
  tint: (hue: number, shade: keyof Theme["tints"]) => string;
}

export const PAGE_PALETTE: Palette = {
  colour: (name) => `var(--${name})`,
  tint: (hue, shade) => `hsl(${hue} var(--tint-${shade}))`,
};

/** Graphviz and many editors do not read `hsl()`. */
function hslToHex(hue: number, [saturation = 0, lightness = 0]: number[]): string {
  const reach = (saturation / 100) * Math.min(lightness, 100 - lightness);
  const channel = (offset: number) => {
    const sector = (offset + hue / 30) % 12;
    const percent = lightness - reach * clamp(Math.min(sector - 3, 9 - sector), -1, 1);
    return Math.round(2.55 * percent);
  };
  return "#" + [0, 8, 4].map((offset) => channel(offset).toString(16).padStart(2, "0")).join("");
}

export function filePalette(theme: keyof typeof LOOK.themes): Palette {
  const { colours, tints } = LOOK.themes[theme];
  return { colour: (name) => colours[name], tint: (hue, shade) => hslToHex(hue, tints[shade]) };
}
