/** A view as DOT, for Graphviz to lay out in its own way. Boxes are numbered, so a name is only a label's text. */
import { colouring } from "../canvas/colours";
import { arrowPaint, boxPaint, pillPaint, type BoxPaint, type Paint } from "../canvas/paint";
import { filePalette, type Hue } from "../canvas/palette";
import { append, at, lookUp } from "../collections";
import { rowsOf, type Item } from "../layout/face";
import { isDeck } from "../layout/marks";
import { HEADING_FONT, printable, SMALL_FONT } from "../layout/text";
import type { Arrow, Box, View } from "../protocol";
import { column, pill, row, text } from "./dotLabels";
import { footerOf, type Phrase } from "./footer";
import type { Style } from "./style";

const PALETTE = filePalette("light");
const LOOSE_BOXES_PER_ROW = 4;
const FOOTER_LETTERS = 64;
const SWATCH_LETTERS = 5;
const HUB_OPACITY = 0.4;

function withOpacity(colour: string, opacity: number | undefined): string {
  if (opacity === undefined) return colour;
  return (
    colour +
    Math.round(255 * opacity)
      .toString(16)
      .padStart(2, "0")
  );
}

function writeItem(item: Item, paint: BoxPaint): string {
  if (item.role === "label" || item.role === "caption") return text(item.text, paint[item.role], item.font);
  const { body, ink } = pillPaint(item.role, PALETTE, paint);
  return pill(text(item.text, ink, item.font), body);
}

function outline(box: Box, body: Paint): string {
  const style = [box.kind !== "variable" && "rounded", body["stroke-dasharray"] && "dashed", "filled"];
  const fill = withOpacity(body.fill, body["fill-opacity"]);
  return `style="${style.filter(Boolean).join()}", color="${body.stroke ?? fill}", fillcolor="${fill}"`;
}

function writeFooter(view: View, style: Style): string {
  const letters = ({ text, hue }: Phrase) => text.length + (hue === undefined ? 0 : SWATCH_LETTERS);
  const fits = (line: Phrase[]) => line.reduce((sum, phrase) => sum + letters(phrase), 0) <= FOOTER_LETTERS;
  const small = (words: string) => text(words, PALETTE.colour("muted"), SMALL_FONT);
  const swatch = (hue: Hue) => pill(small(" "), boxPaint({ kind: "op", open: null }, hue, PALETTE).body);
  const cells = ({ text, hue }: Phrase) => (hue === undefined ? [small(text)] : [swatch(hue), small(text)]);
  const rows = footerOf(view, style, fits).map((line) => row(line.flatMap(cells)));
  // A graph has only one label, so the title heads it, as a caption would.
  if (style.totals) rows.unshift(small(style.totals));
  if (style.title) rows.unshift(text(printable(style.title), PALETTE.colour("ink"), HEADING_FONT));
  return rows.length > 0 ? column(rows) : " ";
}

export function dotFile(view: View, style: Style): string {
  const { direction, colourBy } = style;
  const { hueOf } = colouring(view, colourBy);
  const ids = new Map<string, string>(view.boxes.map(({ key }, number) => [key, `n${number}`]));
  const children = new Map<string | null, Box[]>();
  for (const box of view.boxes) append(children, box.parent, box);
  const joined = new Set(view.arrows.flatMap(({ hub, source, target }) => (hub ? [] : [source, target])));

  function* members(parent: string | null, indent: string): Generator<string> {
    const loose: string[] = [];
    for (const box of children.get(parent) ?? []) {
      const [id, paint] = [lookUp(ids, box.key), boxPaint(box, hueOf(box), PALETTE)];
      const rows = rowsOf(box, direction).map((items) => row(items.map((item) => writeItem(item, paint))));
      if (box.page && box.page.count > 1 && box.repeats === null)
        rows.push(text(`page ${box.page.index + 1} of ${box.page.count}`, paint.caption, SMALL_FONT));
      const look = `${outline(box, paint.body)}, label=<${column(rows)}>`;
      if (children.has(box.key)) {
        yield `${indent}subgraph cluster_${id} {`;
        yield `${indent}  graph [${look}, margin=12]`;
        yield* members(box.key, `${indent}  `);
        yield `${indent}}`;
      } else {
        yield `${indent}${id} [${isDeck(box) ? "peripheries=2, " : ""}${look}]`;
        if (!joined.has(box.key)) loose.push(id);
      }
    }
    // Invisible edges wrap unconnected boxes into a block, where Graphviz would draw one long row.
    const perRow = Math.max(LOOSE_BOXES_PER_ROW, Math.ceil(Math.sqrt(loose.length / 2)));
    yield* loose
      .slice(perRow)
      .map((lower, index) => `${indent}${at(loose, index)} -> ${lower} [style=invis]`);
  }

  /** An edge to a cluster is one to a node in it, cut off at the outline. */
  function nodeIn(key: string): string {
    const first = children.get(key)?.[0];
    return first ? nodeIn(first.key) : lookUp(ids, key);
  }

  function writeArrow(arrow: Arrow): string {
    const { source, target, kind, hub } = arrow;
    const { line, label } = arrowPaint(arrow, false, PALETTE);
    const style = kind === "control" ? "dotted" : line["stroke-dasharray"] ? "dashed" : "solid";
    const look = [
      `color="${withOpacity(line.stroke, hub ? HUB_OPACITY : undefined)}"`,
      `style=${style}, penwidth=${line["stroke-width"] ?? 1}`,
      hub || kind === "copy" ? "constraint=false" : kind === "data" && "weight=4",
      arrow.label && !hub && `label=<${text(arrow.label, label, SMALL_FONT)}>`,
      children.has(source) && `ltail=cluster_${lookUp(ids, source)}`,
      children.has(target) && `lhead=cluster_${lookUp(ids, target)}`,
    ];
    return `  ${nodeIn(source)} -> ${nodeIn(target)} [${look.filter(Boolean).join(", ")}]`;
  }

  const rankdir = direction === "down" ? "TB" : "LR";
  return [
    "digraph model {",
    `  graph [rankdir=${rankdir}, ranksep=0.3, nodesep=0.3, labeljust=l, compound=true, pad=0.2, fontname="Arial"]`,
    '  node [shape=box, width=0.8, height=0.35, margin="0.1,0.04", fontname="Arial"]',
    '  edge [arrowsize=0.7, fontname="Arial"]',
    ...members(null, "  "),
    ...view.arrows.map(writeArrow),
    // Last, because a cluster inherits what was set before it.
    `  graph [labelloc=b, label=<${writeFooter(view, style)}>]`,
    "}\n",
  ].join("\n");
}
