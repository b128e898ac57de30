/** Has Graphviz order each rank of a frame, and say how far across its members and lanes lie. */
import type { Viz } from "@viz-js/viz";
import { append, at, tally } from "../collections";
import { isLevel, type Layering, type Tie } from "./lanes";
import type { End, Level } from "./level";
import { NODE_GAP } from "./problem";

export type Effort = "full" | "quick";

const EFFORT_OPTIONS: Record<Effort, string> = {
  full: "",
  // These go together: `nslimit` alone trips an assertion in Graphviz.
  quick: "nslimit=1; nslimit1=1; mclimit=0.2",
};

// By how many ends of a tie have no other: a chain is straightest, and a skip from a fork to a join gives way.
const DATA_WEIGHTS = [1, 12, 36];
// In gaps between members: room for the label of a copy.
const COPY_LENGTH = 5;

const inches = (points: number) => (points / 72).toFixed(3);

/** Only a table gives a node ports at chosen places: a cell one point wide for each. */
function withPorts(width: number, offsets: number[]): string {
  const cell = (size: number, port = "") =>
    size > 0 ? `<td fixedsize="true" width="${size}" height="9"${port}></td>` : "";
  let left = 0;
  const cells = [...new Set(offsets.map(Math.floor))]
    .sort((a, b) => a - b)
    .map((offset) => {
      const before = offset - left;
      left = offset + 1;
      return cell(before) + cell(1, ` port="p${offset}"`);
    });
  const row = cells.join("") + cell(Math.ceil(width) - left);
  return `shape=plain, fixedsize=false, label=<<table border="0" cellspacing="0" cellpadding="0"><tr>${row}</tr></table>>`;
}

const nameOf = ({ member, offset }: End) => `n${member}` + (offset === null ? "" : `:p${Math.floor(offset)}`);

function writeTies(ties: Tie[], firstLane: number): string[] {
  const endsOf = ({ tail, head }: Tie) => [`${nameOf(tail)} out`, `${nameOf(head)} in`];
  const uses = tally(ties.filter(({ role }) => role === "data").flatMap(endsOf));
  return ties.map((tie) => {
    const lanes = [tie.tail, tie.head].filter(({ member }) => member >= firstLane).length;
    const loneEnds = endsOf(tie).filter((end) => uses.get(end) === 1).length;
    // A lane keeps straight, and turns where it meets a member.
    const weight = at(
      DATA_WEIGHTS,
      lanes === 2 ? 2 : tie.role === "data" ? Math.max(0, loneEnds - lanes) : 0,
    );
    return `${nameOf(tie.tail)} -> ${nameOf(tie.head)} [weight=${weight}]`;
  });
}

function writeDot({ members, legs }: Level, { ranks, rows, wraps, ties }: Layering, effort: Effort): string {
  const offsets = new Map<number, number[]>();
  for (const { member, offset } of ties.flatMap(({ tail, head }) => [tail, head])) {
    if (offset !== null) append(offsets, member, offset);
  }
  const inRanks = new Map<number, string[]>();
  ranks.forEach((rank, node) => append(inRanks, rank, `n${node}`));
  const copied = new Set(legs.filter((leg) => isLevel(leg, ranks)).map(({ head }) => head.member));
  const inOrder = (row: number[]) =>
    row
      .slice(1)
      .map((next, index) => `n${at(row, index)} -> n${next} [minlen=${copied.has(next) ? COPY_LENGTH : 1}]`);

  return [
    "digraph {",
    `nodesep=${inches(NODE_GAP)}; splines=none; ${EFFORT_OPTIONS[effort]}`,
    'node [shape=box, fixedsize=true, width=0.02, label=""]',
    ...members.map(({ width }, member) => {
      const ports = offsets.get(member);
      return `n${member} [${ports ? withPorts(width, ports) : `width=${inches(Math.max(width, 2))}`}]`;
    }),
    ...writeTies(ties, members.length),
    ...wraps.map(([upper, lower]) => `n${upper} -> n${lower}`),
    ...rows.flatMap(inOrder),
    ...[...inRanks.values()].map((names) => `{ rank=same; ${names.join(" ")} }`),
    "}",
  ].join("\n");
}

/** The middle of each member and lane. */
export function placeAcross(level: Level, layering: Layering, effort: Effort, viz: Viz): number[] {
  const output = viz.renderString(writeDot(level, layering, effort), { format: "plain" });
  const found = new Map(
    [...output.matchAll(/^node n(\d+) (\S+)/gm)].map(([, node, x]) => [Number(node), 72 * Number(x)]),
  );
  return layering.ranks.map((_, node) => {
    const x = found.get(node) ?? NaN;
    if (!Number.isFinite(x)) throw new Error("Graphviz left a node out.");
    return x;
  });
}
