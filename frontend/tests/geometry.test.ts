import assert from "node:assert/strict";
import { test } from "node:test";
import { contains, grow, overlap, union } from "../src/geometry";

const square = { x: 0, y: 0, width: 10, height: 10 };

test("rectangles that only touch do not overlap", () => {
  assert.equal(overlap(square, { ...square, x: 10 }), false);
  assert.equal(overlap(square, { ...square, x: 9, y: -9 }), true);
});

test("a rectangle contains itself, and nothing that sticks out", () => {
  assert.equal(contains(square, square), true);
  assert.equal(contains(square, { ...square, y: 1 }), false);
  assert.equal(contains(grow(square, 1), { ...square, y: 1 }), true);
});

test("a union spans its rectangles, and of none is empty", () => {
  assert.deepEqual(union([square, { ...square, x: -5, y: 20 }]), { x: -5, y: 0, width: 15, height: 30 });
  assert.deepEqual(union([]), { x: 0, y: 0, width: 0, height: 0 });
});
