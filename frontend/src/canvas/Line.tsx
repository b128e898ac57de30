import type { Text } from "../layout/face";

// Baselines are placed by hand, because many programs that read SVG ignore `dominant-baseline`.
const BASELINE_BELOW_MIDDLE = 0.35;

export function Line({ line, class: name }: { line: Text; class: string }) {
  const { x, y, text, font } = line;
  return (
    <text
      class={name}
      x={x}
      y={y + font.size * BASELINE_BELOW_MIDDLE}
      font-size={font.size}
      font-weight={font.weight}
    >
      {text}
    </text>
  );
}
