/** What `draw` runs, in a JavaScript engine that has no page around it. */
import "./globals";
import { filePalette } from "../canvas/palette";
import { layOut } from "../layout/nested";
import { composePicture } from "../layout/picture";
import type { Problem } from "../layout/problem";
import { layOutInRows } from "../layout/rows";
import type { Solved } from "../layout/solve";
import { measureWith, type Font } from "../layout/text";
import type { View } from "../protocol";
import { dotFile } from "./dotFile";
import type { Style } from "./style";
import { pngScale, svgFile } from "./svg";

/** By weight and letter, in ems. build/letters.js reads them from a font with Arial's widths. */
declare const LETTER_WIDTHS: Record<number, Record<string, number>>;

/** From tb_varhide/drawing/still.py. */
interface Job {
  view: View;
  style: Style;
  /** null: DOT, which needs no layout. */
  effort: Solved["effort"] | null;
}

function measure(text: string, { size, weight }: Font): number {
  let ems = 0;
  for (const letter of text) ems += LETTER_WIDTHS[weight]?.[letter] ?? 1;
  return Math.round(2 * ems * size) / 2;
}

async function solve(problem: Problem, effort: Solved["effort"]): Promise<Solved> {
  if (effort === "rows") return { ...layOutInRows(problem), effort };
  const { instance } = await import("@viz-js/viz");
  return { ...layOut(problem, effort, await instance()), effort };
}

/** From JSON to JSON. */
export async function draw(job: string): Promise<string> {
  const { view, style, effort } = JSON.parse(job) as Job;
  measureWith(measure);
  if (effort === null) return JSON.stringify({ text: dotFile(view, style) });
  const picture = await composePicture(view, style.direction, (problem) =>
    solve({ ...problem, wraps: style.wrap }, effort),
  );
  const file = svgFile(picture, style, filePalette("light"));
  return JSON.stringify({ text: file.svg, pngScale: pngScale(file) });
}
