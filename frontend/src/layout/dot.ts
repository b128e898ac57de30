/** Writes a problem in Graphviz's language, and reads Graphviz's answer. */
import { at } from "../collections";
import { grow, type Point, type Rect } from "../geometry";
import { childrenOf, FRAME_PADDING, NODE_GAP, type Problem, type Route, type Solution } from "./problem";

export type Effort = "full" | "quick";

const EFFORT_OPTIONS: Record<Effort, string> = {
  full: "newrank=true",
  // These four go together: `nslimit` alone trips an assertion in Graphviz.
  quick: "nslimit=1; nslimit1=1; mclimit=0.2; splines=line",
};

const LOOSE_NODES_PER_ROW = 4;
// Graphviz leaves little room around a cluster, so each is asked for this much larger than it is drawn.
const FRAME_MARGIN = 7;

const inches = (points: number) => (points / 72).toFixed(3);

/** Invisible edges that wrap unconnected siblings into a block, where Graphviz would draw one long row. */
function wrapLooseNodes(loose: number[]): string[] {
  const perRow = Math.max(LOOSE_NODES_PER_ROW, Math.ceil(Math.sqrt(loose.length / 2)));
  return loose.slice(perRow).map((node, index) => `n${at(loose, index)} -> n${node} [style=invis]`);
}

export function writeDot({ direction, rankGap, nodes, edges }: Problem, effort: Effort): string {
  const children = childrenOf(nodes);
  const connected = new Set(edges.flatMap(({ source, target }) => [source, target]));

  const isLoose = (index: number) => !connected.has(index) && !children.has(index);

  const members = (parent: number | null): string[] => {
    const inside = children.get(parent) ?? [];
    const loose = inside.filter(isLoose);
    const ordered = [...inside.filter((index) => !isLoose(index)), ...loose];
    return [...ordered.map(statement), ...wrapLooseNodes(loose)];
  };

  const statement = (index: number): string => {
    const { width, height } = at(nodes, index);
    if (!children.has(index)) return `n${index} [width=${inches(width)}, height=${inches(height)}]`;
    // An empty table of a fixed size is the only way to reserve room for a header. Graphviz pads it.
    const size = `width="${Math.ceil(width) + FRAME_MARGIN}" height="${Math.ceil(height) - FRAME_MARGIN}"`;
    const header = `label=<<table border="0" fixedsize="true" ${size}><tr><td></td></tr></table>>`;
    const margin = `margin=${FRAME_PADDING + FRAME_MARGIN}`;
    return `subgraph cluster${index} {\n${header}; ${margin}\n${members(index).join("\n")}\n}`;
  };

  return [
    "digraph {",
    `rankdir=${direction === "down" ? "TB" : "LR"}; ${EFFORT_OPTIONS[effort]}`,
    `ranksep=${inches(rankGap)}; nodesep=${inches(NODE_GAP)}`,
    'node [shape=box, fixedsize=true, label=""]; edge [arrowsize=0.6]',
    ...members(null),
    ...edges.map(
      ({ source, target, main }, id) => `n${source} -> n${target} [id=${id}, weight=${main ? 4 : 1}]`,
    ),
    "}",
  ].join("\n");
}

/** The part of Graphviz's `json0` format that is read here. */
export interface GraphvizOutput {
  objects?: { name: string; pos?: string; bb?: string }[];
  edges?: { id?: string; pos?: string }[];
}

// Graphviz's y axis points up.
function readPoints(text: string): Point[] {
  const numbers = text.split(/[ ,]/).map(Number);
  if (!numbers.every(Number.isFinite)) throw new Error(`Graphviz gave the position "${text}".`);
  return Array.from({ length: numbers.length / 2 }, (_, i) => ({
    x: at(numbers, 2 * i),
    y: -at(numbers, 2 * i + 1),
  }));
}

function readRoute(position: string | undefined): Route | null {
  if (!position?.startsWith("e,") || position.includes(";")) return null;
  const points = readPoints(position.slice("e,".length));
  return { tip: at(points, 0), points: points.slice(1) };
}

export function readSolution(output: GraphvizOutput, { nodes, edges }: Problem): Solution {
  const objects = new Map(output.objects?.map((object) => [object.name, object]));
  const rects = nodes.map(({ width, height }, index): Rect => {
    const corners = objects.get(`cluster${index}`)?.bb;
    if (corners === undefined) {
      const { x, y } = at(readPoints(objects.get(`n${index}`)?.pos ?? ""), 0);
      return { x: x - width / 2, y: y - height / 2, width, height };
    }
    const points = readPoints(corners);
    const [low, high] = [at(points, 0), at(points, 1)];
    return grow({ x: low.x, y: high.y, width: high.x - low.x, height: low.y - high.y }, -FRAME_MARGIN);
  });
  const positions = new Map(output.edges?.map(({ id, pos }) => [id, pos]));
  return { rects, routes: edges.map((_, id) => readRoute(positions.get(String(id)))) };
}
