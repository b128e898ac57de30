/** Keeps a lane free for a leg in each rank that it passes, so that it only ever turns between two ranks. */
import { at } from "../collections";
import type { End, Leg, Level } from "./level";
import { rank, type Ranking } from "./ranks";

/** Between neighbouring ranks. */
export interface Tie {
  tail: End;
  head: End;
  role: Leg["role"];
}

/** Lanes are numbered after the members, and have their entries in `ranks`. */
export interface Layering extends Ranking {
  /** Of each leg, from its tail to its head. */
  lanes: number[][];
  ties: Tie[];
}

/** It joins two whole members of one rank, and needs no lane. */
export function isLevel({ tail, head }: Leg, ranks: number[]): boolean {
  return tail.isWhole && head.isWhole && ranks[tail.member] === ranks[head.member];
}

export function layer(level: Level): Layering {
  const ranking = rank(level);
  const { ranks } = ranking;
  const numbers = new Map<string, number>();
  const ties = new Map<string, Tie>();

  const lanes = level.legs.map((leg, index) => {
    if (isLevel(leg, ranks)) return [];
    const { tail, head, role } = leg;
    const [from, to] = [at(ranks, tail.member), at(ranks, head.member)];
    const run = (owner: string, first: number, last: number) =>
      Array.from({ length: last - first + 1 }, (_, step): End => {
        const key = `${owner} ${first + step}`;
        if (!numbers.has(key)) numbers.set(key, ranks.push(first + step) - 1);
        return { member: numbers.get(key) ?? 0, offset: null, isWhole: false };
      });
    const tie = (ends: End[]) =>
      ends.slice(1).forEach((end, step) => {
        const link = { tail: at(ends, step), head: end, role };
        ties.set(JSON.stringify(link), link);
      });

    if (from < to) {
      // Legs from one place share their lanes.
      const between = run(`${tail.member} ${tail.offset} ${role}`, from + 1, to - 1);
      tie([tail, ...between, head]);
      return between.map(({ member }) => member);
    }
    // A leg that goes back passes beside both its ends. A rank further out, it is tied to them.
    const around = run(`back ${index}`, to - 1, from + 1);
    tie(around);
    tie([at(around, 0), head]);
    tie([tail, at(around, around.length - 1)]);
    return around
      .slice(1, -1)
      .map(({ member }) => member)
      .reverse();
  });
  return { ...ranking, lanes, ties: [...ties.values()] };
}
