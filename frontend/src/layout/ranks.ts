/** Puts the members of a frame into ranks: the entries in rank 0, the exits alone in the last. */
import { append, at } from "../collections";
import type { Level } from "./level";

type Link = [number, number];

export interface Ranking {
  ranks: number[];
  last: number;
  /** Members that stand side by side in this order. */
  rows: number[][];
  /** Unseen links that wrap unconnected members into a block, where they would make one long row. */
  wraps: Link[];
}

const LOOSE_PER_ROW = 4;
// More would cross each other's arrows for the sake of their order.
const MOST_ORDERED_INPUTS = 6;

function grouped(links: Link[]): Map<number, number[]> {
  const groups = new Map<number, number[]>();
  for (const [from, to] of links) append(groups, from, to);
  return groups;
}

/** Parallel calls, and a copy beside its source. Only members with no path between them share a row. */
function rowsOf({ legs, sequences }: Level, flow: Link[]): Map<number, number[]> {
  const successors = grouped(flow);
  const rowOf = new Map<number, number[]>();
  const leadsTo = (start: number, goal: number): boolean => {
    const reached = new Set([start]);
    for (const member of reached) {
      for (const next of [...(successors.get(member) ?? []), ...(rowOf.get(member) ?? [])]) reached.add(next);
    }
    return reached.has(goal);
  };

  const copies = legs.filter(({ role, tail, head }) => role === "copy" && tail.isWhole && head.isWhole);
  for (const sequence of [...sequences, ...copies.map(({ tail, head }) => [tail.member, head.member])]) {
    const lastOfRows: number[] = [];
    for (const member of sequence) {
      const beside = lastOfRows.find((last) => !leadsTo(last, member) && !leadsTo(member, last));
      if (beside !== undefined) {
        const row = [...(rowOf.get(beside) ?? [beside]), ...(rowOf.get(member) ?? [member])];
        for (const joined of row) rowOf.set(joined, row);
        lastOfRows.splice(lastOfRows.indexOf(beside), 1);
      }
      lastOfRows.push(member);
    }
  }
  return rowOf;
}

/** An order in which only the links that close a loop point back. The search begins at `starts`. */
function flowOrder(starts: number[], successors: Map<number, number[]>): number[] {
  const [seen, finished] = [new Set<number>(), [] as number[]];
  const stack = starts.map((node) => ({ node, isDone: false })).reverse();
  for (let top = stack.pop(); top; top = stack.pop()) {
    if (top.isDone) finished.push(top.node);
    if (seen.has(top.node)) continue;
    seen.add(top.node);
    stack.push({ node: top.node, isDone: true });
    for (const node of successors.get(top.node) ?? []) stack.push({ node, isDone: false });
  }
  return finished.reverse();
}

/** Lifts inputs of neighbouring ranks into one, and gives them as rows, so that no switch swaps their sides. */
function lineUp(inputs: number[], ranks: number[]): number[][] {
  const rows: number[][] = [];
  let previous = -Infinity;
  for (const input of [...inputs].sort((a, b) => at(ranks, a) - at(ranks, b))) {
    if (at(ranks, input) > previous + 1) rows.push([]);
    previous = at(ranks, input);
    const row = at(rows, rows.length - 1);
    ranks[input] = at(ranks, row[0] ?? input);
    row.push(input);
  }
  return rows.filter((row) => row.length > 1);
}

export function rank(level: Level): Ranking {
  const { members, legs } = level;
  const flow = legs.flatMap(({ tail, head, role }): Link[] =>
    role === "copy" ? [] : [[tail.member, head.member]],
  );
  const rowOf = rowsOf(level, flow);
  const joined = new Set(legs.flatMap(({ tail, head }) => [tail.member, head.member]));
  const loose = [...members.keys()].filter((member) => !joined.has(member) && !rowOf.has(member));
  const perRow = Math.max(LOOSE_PER_ROW, Math.ceil(Math.sqrt(loose.length / 2)));
  const wraps = loose.slice(perRow).map((member, index): Link => [at(loose, index), member]);

  // A row is ranked as its first member.
  const leader = (member: number) => rowOf.get(member)?.[0] ?? member;
  const links = [...flow, ...wraps].map(([from, to]): Link => [leader(from), leader(to)]);
  const fed = new Set(links.map(([, to]) => to));
  const order = flowOrder(
    [...[...members.keys()].filter((member) => !fed.has(member)), ...members.keys()],
    grouped(links),
  );
  const places = new Map(order.map((member, place) => [member, place]));
  const forward = links.filter(([from, to]) => Number(places.get(from)) < Number(places.get(to)));
  const [after, before] = [grouped(forward), grouped(forward.map(([from, to]) => [to, from]))];

  const ranks = members.map(({ gate }): number => (gate === "entry" ? 0 : 1));
  for (const member of order) {
    for (const next of after.get(member) ?? [])
      ranks[next] = Math.max(at(ranks, next), at(ranks, member) + 1);
  }
  const last =
    1 + ranks.reduce((most, own, member) => (at(members, member).gate ? most : Math.max(most, own)), 0);
  members.forEach(({ gate }, member) => gate === "exit" && (ranks[member] = last));
  // Each member sinks towards what it feeds, where that makes the arrows no longer in all.
  for (const member of order.reverse()) {
    const nexts = after.get(member) ?? [];
    if (at(members, member).gate || nexts.length < (before.get(member)?.length ?? 1)) continue;
    ranks[member] = nexts.reduce((least, next) => Math.min(least, at(ranks, next)), last) - 1;
  }
  const inputs = [...joined].filter(
    (member) => at(members, member).input !== undefined && !fed.has(member) && !rowOf.has(member),
  );
  const placeOf = (member: number) => at(members, member).input ?? 0;
  const inputRows = [null, "entry"]
    .map((gate) => inputs.filter((member) => at(members, member).gate === gate))
    .flatMap((some) => (some.length <= MOST_ORDERED_INPUTS ? lineUp(some, ranks) : []))
    .map((row) => row.sort((a, b) => placeOf(a) - placeOf(b)));
  return {
    ranks: members.map((_, member) => at(ranks, leader(member))),
    last,
    rows: [...new Set(rowOf.values()), ...inputRows],
    wraps,
  };
}
