import assert from "node:assert/strict";
import { test } from "node:test";
import type { BoxKey } from "../src/protocol";
import { readAddress, withAddress, type Address } from "../src/state/address";
import { DEFAULT_SETTINGS, isSameDestination } from "../src/state/settings";

const AWKWARD = 'n:a/b & c=d #1 "模型" 100%+' as BoxKey;

test("every setting and the viewpoint come back from a link", () => {
  const address: Address = {
    settings: {
      ...DEFAULT_SETTINGS,
      ...{ run: "a b/train (dropped)", graph: "layers", fold: false, direction: "right", sharing: true },
      ...{ foldScopes: [["test", "train"]], hiddenOps: ["Cast"], hiddenBoxes: [AWKWARD], opened: [AWKWARD] },
      ...{ pages: { [AWKWARD]: 3 }, focus: AWKWARD, selected: AWKWARD, trace: "upstream" },
    },
    viewpoint: { key: AWKWARD, x: -12, y: 340, zoom: 0.78 },
  };
  const url = new URL("http://localhost/");
  url.hash = withAddress("#varhide", address);
  assert.deepEqual(readAddress(url.hash), address);
});

test("defaults are left out, and what is not ours stays", () => {
  const settings = { ...DEFAULT_SETTINGS, run: "logs/train" };
  const written = withAddress("#varhide&vh.fold=false&regexInput=a%20b", { settings, viewpoint: null });
  assert.equal(written, "#varhide&regexInput=a%20b&vh.run=logs/train");
});

test("nonsense leaves a field at its default", () => {
  const nonsense = ["fold=maybe", "opened={", "direction=toString", "trace=up", 'at=["a",1,"x",1]', "at=3"];
  for (const part of nonsense) {
    assert.deepEqual(
      readAddress(`#varhide&vh.${part}`),
      { settings: DEFAULT_SETTINGS, viewpoint: null },
      part,
    );
  }
});

test("what is wrong in a list goes, and the rest stays", () => {
  const { settings } = readAddress('#vh.pages={"a":-1,"b":2}&vh.foldScopes=[["a"],["b","c"],[1,2]]');
  assert.deepEqual([settings.pages, settings.foldScopes], [{ b: 2 }, [["b", "c"]]]);
});

test("a run, graph or focus is another page of the history, and a switch is not", () => {
  const differs = (part: string) => !isSameDestination(DEFAULT_SETTINGS, readAddress(`#vh.${part}`).settings);
  const parts = ["run=a", "graph=a", "focus=a", "fold=false", "selected=a", "direction=right"];
  assert.deepEqual(parts.filter(differs), ["run=a", "graph=a", "focus=a"]);
});
