/** What is written on a box, and its controls. */
import { useContext } from "preact/hooks";
import { classNames } from "../classNames";
import type { Point } from "../geometry";
import { CONTROL_SIZE, type Face, type Piece } from "../layout/face";
import type { Box } from "../protocol";
import { Line } from "./Line";
import { Medium } from "./medium";
import { pillPaint, type BoxPaint } from "./paint";
import type { Palette } from "./palette";

const GLYPHS = { open: "M-4 0H4M0-4V4", close: "M-4 0H4", previous: "M2-4L-2 0 2 4", next: "M-2-4L2 0-2 4" };
const HINTS = { open: "Open", close: "Close", previous: "Previous page", next: "Next page" };

function pieceShape({ role, text, rect }: Piece, box: BoxPaint, palette: Palette) {
  if (role === "label" || role === "caption") return <Line class={role} line={text} fill={box[role]} />;
  const { body, ink } = pillPaint(role, palette, box);
  return (
    <g class={role}>
      <rect {...rect} rx={role === "badge" ? rect.height / 2 : 4} {...body} />
      <Line class="pill-text" line={text} fill={ink} />
    </g>
  );
}

/** For the pointer only: the canvas's keys do the same for everyone else. Its box takes the click. */
function Control({
  at,
  action,
  disabled = false,
}: {
  at: Point;
  action: keyof typeof GLYPHS;
  disabled?: boolean;
}) {
  const corner = -CONTROL_SIZE / 2;
  return (
    <g class={classNames(`control ${action}`, { disabled })} transform={`translate(${at.x} ${at.y})`}>
      <title>{HINTS[action]}</title>
      <rect x={corner} y={corner} width={CONTROL_SIZE} height={CONTROL_SIZE} rx={4} />
      <path d={GLYPHS[action]} />
    </g>
  );
}

export function FaceShape({ face, box: { open, page }, paint }: { face: Face; box: Box; paint: BoxPaint }) {
  const { palette, isStill } = useContext(Medium);
  const pieces = face.pieces.map((piece) => pieceShape(piece, paint, palette));
  if (isStill) return <>{pieces}</>;
  return (
    <>
      {pieces}
      {face.toggle && <Control at={face.toggle} action={open ? "close" : "open"} />}
      {face.pager && page && (
        <>
          <Control at={face.pager.previous} action="previous" disabled={page.index === 0} />
          <Control at={face.pager.next} action="next" disabled={page.index === page.count - 1} />
        </>
      )}
    </>
  );
}
