import { useContext } from "preact/hooks";
import type { Text } from "../layout/face";
import { textWidth } from "../layout/text";
import { Medium } from "./medium";

// Baselines are placed by hand, because many programs that read SVG ignore `dominant-baseline`.
const BASELINE_BELOW_MIDDLE = 0.35;

export function Line({ line, class: name, fill }: { line: Text; class: string; fill: string }) {
  const { x, y, text, font } = line;
  // A reader who lacks the font gets another, which must still fit its box.
  const fitted = useContext(Medium).isStill && {
    textLength: textWidth(text, font),
    lengthAdjust: "spacingAndGlyphs",
  };
  return (
    <text
      class={name}
      x={x}
      y={y + font.size * BASELINE_BELOW_MIDDLE}
      fill={fill}
      font-size={font.size}
      font-weight={font.weight}
      {...fitted}
    >
      {text}
    </text>
  );
}
