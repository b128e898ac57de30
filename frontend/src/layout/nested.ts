/**
 * Lays out each frame by itself, the innermost first. An arrow crosses a frame's outline at a gate and goes
 * straight past the header, for which the frame is widened if need be. Graphviz's own clusters do neither,
 * and keep no order among themselves.
 *
 * All is worked out top to bottom; left to right is its mirror image in the diagonal.
 */
import type { Viz } from "@viz-js/viz";
import { append, at, cheapest, lookUp } from "../collections";
import type { Point, Rect, Size } from "../geometry";
import { stack } from "./bands";
import { inColumns } from "./columns";
import { placeAcross, type Effort } from "./dot";
import { enclose, type Enclosed } from "./frames";
import { layer } from "./lanes";
import type { End, Leg, Member } from "./level";
import { childrenOf, outwards, type Problem, type Route, type Solution } from "./problem";
import { joinRoutes, mapRoute } from "./routes";

type Frame = number | null;

/** An edge's way through one frame: between two children, or to or from the outside (null). */
interface Passage {
  edge: number;
  from: number | null;
  to: number | null;
}

interface Inside extends Enclosed {
  /** By edge: its route within the frame, and where it crosses the outline. */
  passages: Map<number, { route: Route; gate: number | null }>;
}

const NO_HEADER = { width: 0, height: 0 };
// A page is at most 2.5 times as tall as wide, with its title and footer. A narrow picture has margins.
const PAGE = { mostTall: 2.5, text: 170, leastWidth: 400 };
// A break must be worth the way around it.
const WRAPPING = { rounds: 12, candidates: 5, leastGain: 0.05 };
const GATE_SIZE = { width: 0, height: 0 };

const flipPoint = ({ x, y }: Point): Point => ({ x: y, y: x });
const flipSize = ({ width, height }: Size): Size => ({ width: height, height: width });

/** The frames that an edge passes through, from its source to its target. None, if one end holds the other. */
function passagesOf({ nodes, edges }: Problem, edge: number): [Frame, Passage][] {
  const { source, target } = at(edges, edge);
  const [aroundSource, aroundTarget] = [outwards(nodes, source), outwards(nodes, target)];
  const left = aroundSource.filter((node) => !aroundTarget.includes(node));
  const entered = aroundTarget.filter((node) => !aroundSource.includes(node)).reverse();
  const [last, first] = [left.pop(), entered.shift()];
  if (last === undefined || first === undefined) return [];
  const passage = (child: number, from: number | null, to: number | null): [Frame, Passage] => [
    at(nodes, child).parent,
    { edge, from, to },
  ];
  return [
    ...left.map((child) => passage(child, child, null)),
    passage(last, last, first),
    ...entered.map((child) => passage(child, null, child)),
  ];
}

class Layout {
  private readonly children: Map<Frame, number[]>;
  private readonly ways: [Frame, Passage][][];
  private readonly passages = new Map<Frame, Passage[]>();
  private insides = new Map<Frame, Inside>();
  private columns = new Map<Frame, number>();

  constructor(
    private readonly problem: Problem,
    private readonly effort: Effort,
    private readonly viz: Viz,
  ) {
    this.children = childrenOf(problem.nodes);
    this.ways = problem.edges.map((_, edge) => passagesOf(problem, edge));
    for (const [frame, passage] of this.ways.flat()) append(this.passages, frame, passage);
    this.layOutFrames([...this.children.keys()]);
    if (problem.wraps && problem.nodes.length > 0) this.wrap();
  }

  private layOutFrames(frames: Frame[]): void {
    for (const frame of [...new Set(frames)].sort((a, b) => (b ?? -1) - (a ?? -1))) {
      const inside = this.layOutInside(frame, lookUp(this.children, frame), this.passages.get(frame) ?? []);
      this.insides.set(frame, inside);
    }
  }

  /** Gives one more column to the frames where that shortens the picture most, until it has a page's shape. */
  private wrap(): void {
    // Frames of one size, such as two calls of a tower, wrap together and so stay alike.
    const alike = new Map<string, Frame[]>();
    const tallestFirst = [...this.insides].sort(([, a], [, b]) => b.height - a.height);
    for (const [frame, { width, height }] of tallestFirst) append(alike, `${width} ${height}`, frame);

    for (let round = 0; round < WRAPPING.rounds; round++) {
      const { insides, columns } = this;
      const { width, height } = lookUp(insides, null);
      if (height + PAGE.text <= PAGE.mostTall * Math.max(width, PAGE.leastWidth)) return;
      const trials = [...alike.values()].slice(0, WRAPPING.candidates).map((frames) => {
        [this.insides, this.columns] = [new Map(insides), new Map(columns)];
        for (const frame of frames) this.columns.set(frame, (columns.get(frame) ?? 1) + 1);
        const around = frames.flatMap((frame) => (frame === null ? [] : outwards(this.problem.nodes, frame)));
        this.layOutFrames([...around, null]);
        return { insides: this.insides, columns: this.columns, height: lookUp(this.insides, null).height };
      });
      const best = cheapest(trials, (trial) => trial.height);
      const gains = best && best.height < (1 - WRAPPING.leastGain) * height;
      ({ insides: this.insides, columns: this.columns } = gains ? best : { insides, columns });
      if (!gains) return;
    }
  }

  private layOutInside(frame: Frame, children: number[], passages: Passage[]): Inside {
    const { nodes, edges, sequences, rankGap, direction } = this.problem;
    const memberOf = new Map<number | string, number>(children.map((child, index) => [child, index]));
    const inputAt = (node: number) => (at(nodes, node).isInput ? node : undefined);
    const members = children.map((child): Member => {
      const { width, height } = this.insides.get(child) ?? at(nodes, child);
      return { width, height, gate: null, input: inputAt(child) };
    });

    // Arrows from one source share their gates and legs, and part only where their ways do.
    const endOf = (child: number | null, edge: number, gate: "entry" | "exit"): End => {
      const { source, target, role } = at(edges, edge);
      const key = child ?? `${gate} ${source} ${role}`;
      const input = gate === "entry" && role === "data" ? inputAt(source) : undefined;
      if (!memberOf.has(key)) memberOf.set(key, members.push({ ...GATE_SIZE, gate, input }) - 1);
      const offset = child === null ? null : this.insides.get(child)?.passages.get(edge)?.gate;
      return {
        member: memberOf.get(key) ?? 0,
        offset: offset ?? null,
        isWhole: child === (gate === "entry" ? source : target),
      };
    };
    const legs: Leg[] = [];
    const legNumbers = new Map<string, number>();
    const taken = passages.map(({ edge, from, to }) => {
      const leg = {
        tail: endOf(from, edge, "entry"),
        head: endOf(to, edge, "exit"),
        role: at(edges, edge).role,
      };
      const key = JSON.stringify(leg);
      if (!legNumbers.has(key)) legNumbers.set(key, legs.push(leg) - 1);
      return legNumbers.get(key) ?? 0;
    });

    const own = sequences.filter((sequence) => memberOf.has(at(sequence, 0)));
    const level = {
      rankGap,
      members,
      legs,
      sequences: own.map((all) => all.map((node) => memberOf.get(node) ?? 0)),
    };
    const layering = layer(level);
    const stacked = stack(level, layering, placeAcross(level, layering, this.effort, this.viz));
    const placement = inColumns(level, layering.ranks, stacked, this.columns.get(frame) ?? 1);
    const enclosed = enclose(level, placement, frame === null ? NO_HEADER : at(nodes, frame), direction);
    const found = passages.map(({ edge }, index) => {
      const { tail, head } = at(legs, at(taken, index));
      const gate = [tail, head].find(({ member }) => at(members, member).gate);
      const route = at(enclosed.routes, at(taken, index));
      return [edge, { route, gate: gate ? at(enclosed.rects, gate.member).x : null }] as const;
    });
    return { ...enclosed, passages: new Map(found) };
  }

  solution(): Solution {
    const rects: Rect[] = [];
    const inPicture = <Place extends Point>(frame: Frame, place: Place): Place =>
      frame === null ? place : { ...place, x: place.x + at(rects, frame).x, y: place.y + at(rects, frame).y };
    for (const [frame, inside] of [...this.insides].reverse()) {
      this.children
        .get(frame)
        ?.forEach((child, index) => (rects[child] = inPicture(frame, at(inside.rects, index))));
    }

    const routes = this.ways.map((way) => {
      const legs = way.flatMap(([frame, { edge }]) => {
        const route = this.insides.get(frame)?.passages.get(edge)?.route;
        return route ? [mapRoute(route, (point) => inPicture(frame, point))] : [];
      });
      return legs.length > 0 ? joinRoutes(legs) : null;
    });
    return {
      rects,
      routes,
      headerOffsets: rects.map((_, node) => this.insides.get(node)?.headerOffset ?? 0),
    };
  }
}

export function layOut(problem: Problem, effort: Effort, viz: Viz): Solution {
  if (problem.direction === "down") return new Layout(problem, effort, viz).solution();
  const nodes = problem.nodes.map((node) => ({ ...node, ...flipSize(node) }));
  const { rects, routes, headerOffsets } = new Layout({ ...problem, nodes }, effort, viz).solution();
  return {
    rects: rects.map((rect) => ({ ...flipPoint(rect), ...flipSize(rect) })),
    routes: routes.map((route) => route && mapRoute(route, flipPoint)),
    headerOffsets,
  };
}
