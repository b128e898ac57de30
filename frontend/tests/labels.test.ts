import assert from "node:assert/strict";
import { test } from "node:test";
import { colouring } from "../src/canvas/colours";
import { at } from "../src/collections";
import { contains, overlap } from "../src/geometry";
import { facesOf } from "../src/layout/face";
import { frozenMark, isDeck, repeatsMark } from "../src/layout/marks";
import { textWidth } from "../src/layout/text";
import { signsOf } from "../src/panels/signs";
import type { Box, BoxKey } from "../src/protocol";
import { arrow, box, view } from "./views";

const written = (drawn: Box) => at(facesOf([drawn], "down"), 0).pieces.map(({ text }) => text.text);

test("all writing lies within its face, and none on top of other writing", () => {
  const chips = ["kernel 3x3x64x64", "bias 64", "gamma 64"].map(
    (text) => ({ kind: "weight", text, shared: true }) as const,
  );
  const full = { caption: "Dense", detail: "?x64", badge: "x2", frozen: 0.5, repeats: 3, chips };
  for (const open of [null, false, true]) {
    const face = at(
      facesOf([box("layer", { ...full, open, page: open ? { index: 0, count: 12 } : null })], "down"),
      0,
    );
    const rects = face.pieces.map(({ role, rect, text: { text, font, x, y } }) => {
      const isPill = role !== "label" && role !== "caption";
      return isPill ? rect : { x, y: y - font.size / 2, width: textWidth(text, font), height: font.size };
    });
    assert.equal(rects.length, open ? 10 : 8);
    assert.ok(rects.every((rect) => contains({ ...face, x: 0, y: 0 }, rect)));
    assert.ok(rects.every((rect) => rects.every((other) => other === rect || !overlap(rect, other))));
  }
});

test("the layers of one frame have one width, which its ops do not take", () => {
  const faces = facesOf([box("a"), box("a_longer_name"), box("b", { kind: "op" })], "down");
  assert.equal(at(faces, 0).width, at(faces, 1).width);
  assert.ok(at(faces, 2).width < at(faces, 1).width);
});

test("a partly frozen box is never rounded to all or nothing", () => {
  const marks = [null, 0, 0.001, 0.62, 0.9999, 1].map((frozen) => frozenMark(box("a", { frozen })));
  assert.deepEqual(marks, [null, null, ">99% trains", "38% trains", "<1% trains", "frozen"]);
});

test("twelve blocks look unlike one block that is called twelve times", () => {
  const own = box("block", { kind: "block", open: false, repeats: 12 });
  const shared = box("block", { kind: "module", open: false, badge: "x12", module: 0 });
  const { hueOf } = colouring(view([own, shared]), "module");
  assert.deepEqual(
    [written(own), isDeck(own), hueOf(own)],
    [["block", "12 blocks, own weights"], true, null],
  );
  assert.deepEqual([written(shared), isDeck(shared)], [["block", "x12"], false]);
  assert.notEqual(hueOf(shared), null);
});

test("boxes have one colour where they have one optimizer, or train alike", () => {
  const layers = [
    box("a", { optimizers: ["adam"], frozen: 0 }),
    box("b", { optimizers: ["adam"], frozen: 0.5 }),
    box("c", { optimizers: ["sgd"], frozen: 0 }),
    box("d", { frozen: 1 }),
    box("e"),
  ];
  for (const [colourBy, expected] of [
    ["optimizer", ["adam", "adam", "sgd", undefined, undefined]],
    ["trainable", ["trains", "partly frozen", "trains", "frozen", undefined]],
  ] as const) {
    const { hueOf, legend } = colouring(view(layers), colourBy);
    assert.deepEqual(
      layers.map((layer) => legend.find(({ hue }) => hue === hueOf(layer))?.text),
      expected,
    );
  }
});

test("a sharing colour is named for the outermost boxes that have it, or for the module in focus", () => {
  const tower = (name: string) => [box(name, { module: 0, open: true }), box(`${name}/dense`, { module: 0 })];
  const names = (...given: Parameters<typeof view>) =>
    colouring(view(...given), "module").legend.map(({ text }) => text);
  assert.deepEqual(names([...tower("left"), ...tower("right")]), ["left, right"]);
  const breadcrumbs = [{ key: "encoder" as BoxKey, label: "encoder", module: 0 }];
  assert.deepEqual(names([box("dense")], [], { breadcrumbs }), ["encoder (in focus)"]);
});

test("the legend has the signs of the picture, and no others", () => {
  const scale = box("scale", { kind: "op", chips: [{ kind: "constant", text: "2", shared: true }] });
  const signs = signsOf(view([box("x", { kind: "input" }), scale], [arrow("x", "scale")]));
  assert.deepEqual(
    signs.map(({ text }) => text),
    ["Input", "Ops", "Shared constant", "Data"],
  );
});

test("blocks that share something are not said to have their own weights", () => {
  const row = box("blocks", { repeats: 3, badge: "shares some weights" });
  assert.deepEqual(
    [repeatsMark(row), repeatsMark({ ...row, badge: null })],
    ["3 blocks", "3 blocks, own weights"],
  );
});

test("a number has five steps of its logarithm, with zero at the bottom and open boxes left out", () => {
  const of = (value: number, open: boolean | null = null) =>
    box(`b${value}`, { open, amount: { value, text: String(value) } });
  const layers = [of(0), of(1), of(5), of(300), of(100_000), of(1e9, true), box("unknown")];
  const { hueOf, legend } = colouring(view(layers), "flops");
  assert.deepEqual(layers.map(hueOf), ["heat-0", "heat-0", "heat-0", "heat-2", "heat-4", null, null]);
  assert.deepEqual(
    legend.map(({ text }) => text),
    ["0 to 5", "300", "100000"],
  );
});

test("a layer has the fill of its kind, unless it shares weights or colour tells something else", () => {
  const layers = [box("own", { family: "dense" }), box("tied", { family: "dense", module: 0 })];
  assert.deepEqual(
    layers.map(colouring(view(layers), "module").hueOf).map((hue) => typeof hue),
    ["string", "number"],
  );
  assert.deepEqual(layers.map(colouring(view(layers), "device").hueOf), [null, null]);
});
