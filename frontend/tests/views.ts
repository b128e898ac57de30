/** Views to lay out: written in a few words, or drawn at random. */
import { at } from "../src/collections";
import type { Arrow, Box, View } from "../src/protocol";

/** A name such as "net/call_1" lies in the frame "net". */
export function box(name: string, fields: Partial<Box> = {}): Box {
  const cut = name.lastIndexOf("/");
  return {
    ...{ key: name, name, label: name.slice(cut + 1), parent: cut < 0 ? null : name.slice(0, cut) },
    ...{ kind: "layer", caption: "", detail: "", badge: null, chips: [], open: null, page: null },
    ...{
      module: null,
      call: null,
      repeats: null,
      frozen: null,
      optimizers: [],
      twin: null,
      finding: null,
      verdict: null,
      op: null,
      device: null,
    },
    ...{ turnsTo: null, gist: "", family: null, amount: null, change: null, changeNote: "", lit: false },
    ...fields,
  } as Box;
}

export function arrow(source: string, target: string, fields: Partial<Arrow> = {}): Arrow {
  const plain = { kind: "data", label: "", count: 1, bridged: false, hub: false, removed: false, lit: false };
  return { source, target, ...plain, ...fields } as Arrow;
}

export function view(boxes: Box[], arrows: Arrow[] = [], fields: Partial<View> = {}): View {
  const rest = { graph: "", selected: null, breadcrumbs: [], hidden: [], notes: [], opTypes: [] };
  return { boxes, arrows, content: "", version: "", variable: null, changes: null, ...rest, ...fields };
}

/** Gives whole numbers below a limit, the same ones for a seed. */
function dice(seed: number): (limit: number) => number {
  return (limit) => (seed = (seed * 48_271 + 11) % 2_147_483_647) % limit;
}

/** Parallel calls of one module, open or closed, which get their inputs in any order, some by way of a layer. */
export function randomTowers(seed: number): View {
  const below = dice(seed);
  const [count, depth] = [2 + below(3), below(3)];
  const home = below(3) ? "encoder/" : "";
  const caption = "x".repeat(below(30));
  const inputs: Box[] = [];
  const boxes = home ? [box("encoder", { open: true, badge: `x${count}`, caption })] : [];
  const arrows: Arrow[] = [];
  for (let call = 1; call <= count; call++) {
    const tower = `${home}call_${call}`;
    const layers = Array.from({ length: depth }, (_, index) => `${tower}/dense_${index}`);
    const before = below(3) ? [] : [`prepare_${call}`];
    inputs.splice(below(call), 0, box(`input_${call}`, { kind: "input" }));
    boxes.push(box(tower, { call, module: 0, caption, open: depth > 0 }));
    boxes.push(...[...layers, ...before].map((name) => box(name)));
    const path = [`input_${call}`, ...before, ...(depth ? layers : [tower]), "loss"];
    for (let step = 1; step < path.length; step++) {
      arrows.splice(
        below(arrows.length + 1),
        0,
        arrow(at(path, step - 1), at(path, step), { label: "?x128" }),
      );
    }
    if (below(4) === 0) arrows.push(arrow("mask", at(path, path.length - 2), { label: "?x1" }));
  }
  return view([...inputs, box("mask", { kind: "input" }), ...boxes, box("loss")], arrows);
}

/** Frames within frames, with headers of any length, and arrows of every kind, some of which close loops. */
export function randomTangle(seed: number): View {
  const below = dice(seed);
  const boxes: Box[] = [];
  const fill = (path: string, depth: number) => {
    for (let index = 1 + below(4); index > 0; index--) {
      const [name, open] = [`${path}b${boxes.length}`, depth < 3 && below(3) === 0];
      boxes.push(box(name, { open, caption: "x".repeat(below(24)), detail: "y".repeat(below(2)) }));
      if (open) fill(`${name}/`, depth + 1);
    }
  };
  fill("", 0);
  fill("", 0);
  const closed = boxes.filter(({ open }) => !open).map(({ key }) => key);
  const arrows = closed.flatMap((source, index) =>
    [index + 1, below(3) ? -1 : below(closed.length)].flatMap((other, extra) => {
      const target = other === index ? undefined : closed[other];
      const kind = extra ? at(["data", "variable", "control", "copy"] as const, below(4)) : "data";
      return target && below(6) ? arrow(source, target, { kind, label: "?x7x7x512" }) : [];
    }),
  );
  return view(boxes, arrows);
}

/** A long chain of blocks with skips and loops, of which some are open, within up to two frames. */
export function randomDeepNet(seed: number): View {
  const below = dice(seed);
  const frames = ["net", "net/body"].slice(0, below(3));
  const home = frames.map((frame) => `${frame}/`).at(-1) ?? "";
  const boxes = [box("x", { kind: "input" }), ...frames.map((frame) => box(frame, { open: true }))];
  const arrows: Arrow[] = [];
  let last = "x";
  for (let index = 8 + below(16); index > 0; index--) {
    const [block, open] = [`${home}block_${index}`, below(4) === 0];
    const path = [last, ...(open ? [`${block}/a`, `${block}/b`] : [block]), `${home}add_${index}`];
    if (open) boxes.push(box(block, { open }));
    boxes.push(...path.slice(1).map((name) => box(name, { caption: "x".repeat(below(14)) })));
    arrows.push(...path.slice(1).map((name, step) => arrow(at(path, step), name, { label: "?x64" })));
    if (below(2)) arrows.push(arrow(last, at(path, path.length - 1)));
    if (below(6) === 0) arrows.push(arrow(at(path, path.length - 1), at(path, 1)));
    last = at(path, path.length - 1);
  }
  const around = below(2) ? [arrow("x", "y")] : [];
  return view([...boxes, box("y", { kind: "output" })], [...arrows, arrow(last, "y"), ...around]);
}
