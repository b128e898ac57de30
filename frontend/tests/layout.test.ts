import assert from "node:assert/strict";
import { test } from "node:test";
import { lookUp } from "../src/collections";
import { centre, grow, overlap } from "../src/geometry";
import { composePicture, type Picture } from "../src/layout/picture";
import { cover } from "../src/layout/routes";
import { layOutInRows } from "../src/layout/rows";
import { crossedWriting, draw, looseArrows, misplacedBoxes, misplacedCalls } from "./pictures";
import { arrow, box, randomDeepNet, randomTangle, randomTowers, view } from "./views";

const SEEDS = Array.from({ length: 20 }, (_, index) => index + 1);

const rectOf = (picture: Picture, name: string) => lookUp(picture.boxes, name).rect;
const middleOf = (picture: Picture, name: string) => centre(rectOf(picture, name));
const chain = (...names: string[]) => names.slice(1).map((name, index) => arrow(names[index] ?? "", name));
const boxes = (names: string) => names.split(" ").map((name) => box(name));

for (const direction of ["down", "right"] as const) {
  test(`${direction}: arrows join their boxes, and run through no box, header or label`, async () => {
    for (const seed of SEEDS) {
      const picture = await draw(randomTangle(seed), direction);
      const flaws = [crossedWriting(picture), misplacedBoxes(picture), looseArrows(picture)];
      assert.deepEqual(flaws, [[], [], []], `seed ${seed}`);
    }
  });

  test(`${direction}: a deep chain wraps to the shape of a page, and has no flaw`, async () => {
    for (const seed of SEEDS.slice(0, 5)) {
      const picture = await draw(randomDeepNet(seed), direction, true);
      const { width, height } = picture.bounds;
      assert.ok(Math.max(width, height) <= 2.5 * Math.max(Math.min(width, height), 400), `seed ${seed}`);
      const flaws = [crossedWriting(picture), misplacedBoxes(picture), looseArrows(picture)];
      assert.deepEqual(flaws, [[], [], []], `seed ${seed}`);
    }
  });

  test(`${direction}: parallel calls stand in order`, async () => {
    for (const seed of SEEDS) {
      const picture = await draw(randomTowers(seed), direction);
      assert.deepEqual(
        [misplacedCalls(picture, direction), crossedWriting(picture)],
        [[], []],
        `seed ${seed}`,
      );
    }
  });
}

test("lining calls up turns no arrow around", async () => {
  const calls = [1, 2].flatMap((call) =>
    ["G", "F"].map((name, module) => box(`${name}${call}`, { call, module })),
  );
  const picture = await draw(view(calls, [arrow("G1", "F2"), arrow("F1", "G2")]));
  assert.ok(middleOf(picture, "G1").y < middleOf(picture, "F2").y);
  assert.ok(middleOf(picture, "F1").y < middleOf(picture, "G2").y);
});

test("a skip goes around a straight chain", async () => {
  const picture = await draw(view(boxes("a b c d"), [arrow("a", "d"), ...chain("a", "b", "c", "d")]));
  const across = ["a", "b", "c", "d"].map((name) => middleOf(picture, name).x);
  assert.ok(Math.max(...across) - Math.min(...across) < 1);
});

test("a copy stands beside its source, and its arrow adds no rank", async () => {
  const copy = arrow("online", "target", { kind: "copy", label: "copy" });
  const flow = [...chain("x", "online", "predictor", "loss"), ...chain("x", "target", "loss")];
  const picture = await draw(view(boxes("x target online predictor loss"), [...flow, copy]));
  assert.equal(middleOf(picture, "online").y, middleOf(picture, "target").y);
  assert.ok(middleOf(picture, "online").x < middleOf(picture, "target").x);
  assert.ok(picture.arrows.at(-1)?.labelRect);
});

test("a box beside a tall frame stays near its top, and a copy's arrow between them is level", async () => {
  const names = "a b c d e f g h".split(" ").map((name) => `tall/${name}`);
  const all = [box("x"), box("tall", { open: true }), ...names.map((name) => box(name)), box("short")];
  const copy = arrow("tall", "short", { kind: "copy" });
  const picture = await draw(view(all, [...chain("x", ...names), arrow("x", "short"), copy]));
  assert.ok(middleOf(picture, "short").y < middleOf(picture, "tall/b").y);
  const heights = picture.arrows.at(-1)?.route.points.map(({ y }) => y);
  assert.deepEqual([...new Set(heights)], [middleOf(picture, "short").y]);
});

test("every arrow of a chain keeps its label, and labels do not cover each other", async () => {
  const labelled = chain("a", "b", "c").map((plain) => ({ ...plain, label: "?x64" }));
  assert.ok((await draw(view(boxes("a b c"), labelled))).arrows.every(({ labelRect }) => labelRect));

  const labels = (await draw(randomTowers(3))).arrows.flatMap(({ labelRect }) => labelRect ?? []);
  assert.ok(labels.length > 3);
  assert.ok(labels.every((label) => labels.every((other) => other === label || !overlap(label, other))));
});

test("unconnected boxes form a block", async () => {
  const picture = await draw(view(boxes("a b c d e f g h i j k l")));
  assert.equal(new Set([...picture.boxes.values()].map(({ rect }) => rect.y)).size, 3);
});

test("the layout of last resort keeps boxes apart and within their frames", async () => {
  for (const seed of SEEDS) {
    const picture = await composePicture(randomTangle(seed), "down", (problem) =>
      Promise.resolve({ ...layOutInRows(problem), effort: "rows" }),
    );
    assert.deepEqual(misplacedBoxes(picture), [], `seed ${seed}`);
  }
});

test("inputs keep their order, also where one of them is needed a rank later", async () => {
  const inputs = ["a", "b"].map((name) => box(name, { kind: "input" }));
  const flow = [...chain("a", "first", "second", "sum"), arrow("b", "second"), arrow("first", "sum")];
  for (const order of [inputs, [...inputs].reverse()]) {
    const picture = await draw(view([...order, ...boxes("first second sum")], flow));
    const [left, right] = order.map(({ name }) => middleOf(picture, name).x);
    assert.ok(Number(left) < Number(right));
  }
});

test("a label lies nearer to its own arrow than to one with another label", async () => {
  for (const seed of SEEDS) {
    const tangle = randomTangle(seed);
    const labelled = tangle.arrows.map((one, index) => ({ ...one, label: `${index}x8` }));
    const { arrows } = await draw({ ...tangle, arrows: labelled });
    for (const { labelRect, route } of arrows) {
      const others = arrows.filter((other) => other.route !== route && !other.stub);
      const parts = others.flatMap((other) => cover(other.route));
      assert.ok(!labelRect || !parts.some((part) => overlap(part, grow(labelRect, 5))), `seed ${seed}`);
    }
  }
});
