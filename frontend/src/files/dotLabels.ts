/** Graphviz's HTML-like labels. All writing goes through `text`, so a name is never anything but text. */
import type { Paint } from "../canvas/paint";
import type { Font } from "../layout/text";

const PLAIN = 'border="0" cellpadding="0"';
// Graphviz refuses a box past a certain width.
const LINES = /.{1,120}/gsu;
// Graphviz expands \N, \G and the like even here, and its parser holds a "]" back as if CDATA were ending.
const ESCAPES: Record<string, string> = {
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  '"': "&quot;",
  "]": "&#93;",
  "\\": "\\\\",
};

export function text(words: string, colour: string, { size, weight }: Font): string {
  const escaped = (line: string) => line.replace(/[&<>"\]\\]/g, (sign) => ESCAPES[sign] ?? sign);
  const markup = (words.match(LINES) ?? [" "]).map(escaped).join("<br/>");
  return `<font point-size="${size}" color="${colour}">${weight > 400 ? `<b>${markup}</b>` : markup}</font>`;
}

export function pill(content: string, { fill, stroke = fill }: Paint): string {
  const look = `style="rounded" bgcolor="${fill}" color="${stroke}" cellborder="0" cellspacing="0" cellpadding="1"`;
  const margin = '<td width="4"></td>';
  return `<table ${look}><tr>${margin}<td>${content}</td>${margin}</tr></table>`;
}

export function row(contents: string[]): string {
  const cells = contents.map((content) => `<td>${content}</td>`).join('<td width="5"></td>');
  return `<table ${PLAIN} cellspacing="0"><tr>${cells}</tr></table>`;
}

export function column(rows: string[]): string {
  return `<table ${PLAIN} cellspacing="3">${rows.map((row) => `<tr><td>${row}</td></tr>`).join("")}</table>`;
}
