import assert from "node:assert/strict";
import { test } from "node:test";
import { textWidth } from "../src/layout/text";

test("where canvases are switched off, a letter is an em wide in each font", () => {
  assert.equal(textWidth("dense", { size: 13, weight: 400 }), 65);
  assert.equal(textWidth("dense", { size: 11, weight: 400 }), 55);
});
