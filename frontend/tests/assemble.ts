/** For tests/view/test_portable.py: reads scenes and states, and prints the view that a file has for each. */
import { readFileSync } from "node:fs";
import { Assembly } from "../src/offline/assembly";
import type { SceneParts } from "../src/offline/parts";
import type { ViewState } from "../src/protocol";

const cases = JSON.parse(readFileSync(0, "utf8")) as { parts: SceneParts; states: ViewState[] }[];
const views = cases.map(({ parts, states }) => states.map((state) => new Assembly(parts).view(state)));
console.log(JSON.stringify(views));
