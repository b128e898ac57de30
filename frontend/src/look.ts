/** The picture's colours, marks and spacing. */
import LOOK from "./look.json";
import type { Measure } from "./protocol";

export { LOOK };

export type ColourBy = keyof typeof LOOK.colourings;

export function isMeasure(colourBy: ColourBy): colourBy is Measure {
  return ["parameters", "flops", "memory", "gradient"].includes(colourBy);
}

function variables(theme: typeof LOOK.themes.light): string {
  const tints = Object.entries(theme.tints).map(([name, shade]) => `--tint-${name}: ${shade.join("% ")}%;`);
  const colours = Object.entries(theme.colours).map(([name, colour]) => `--${name}: ${colour};`);
  return [...tints, ...colours].join("");
}

/** Gives the style sheets the colours of both themes, as variables. */
export function declareColours(): void {
  const { light, dark } = LOOK.themes;
  const style = document.head.appendChild(document.createElement("style"));
  style.textContent = `:root { ${variables(light)} } :root.dark { ${variables(dark)} }`;
}
