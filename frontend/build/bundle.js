// Builds the front end into the Python package, where the plugin and `draw` find it.
import { Buffer } from "node:buffer";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { letterWidths } from "./letters.js";
import { thirdPartyNotices } from "./notices.js";

const root = path.dirname(path.dirname(fileURLToPath(import.meta.url)));
const outdir = path.join(root, "..", "tb_varhide", "plugin", "static");

const NO_URL = { "import.meta.url": '""' };
const common = {
  absWorkingDir: root,
  outdir,
  bundle: true,
  minify: true,
  target: "es2022",
  // Graphviz's WebAssembly is held in a string, which escapes would make far longer.
  charset: "utf8",
  metafile: true,
  write: false,
};
const builds = await Promise.all([
  build({
    ...common,
    entryPoints: [
      { in: "src/index.tsx", out: "index" },
      { in: "src/styles/index.css", out: "index" },
    ],
    format: "esm",
  }),
  // An HTML file holds these two, and can run them only as plain scripts.
  build({
    ...common,
    entryPoints: [
      { in: "src/layout/worker.ts", out: "worker" },
      { in: "src/offline/page.tsx", out: "page" },
    ],
    format: "iife",
    define: NO_URL,
  }),
  build({
    ...common,
    entryPoints: [{ in: "src/files/engine.ts", out: "engine" }],
    format: "iife",
    globalName: "engine",
    define: { LETTER_WIDTHS: JSON.stringify(await letterWidths()), ...NO_URL },
  }),
]);
const outputFiles = builds.flatMap((built) => built.outputFiles);
const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const notices = await thirdPartyNotices(root, inputs);

// Nothing is written until all has been built, so a failure leaves the last good bundle in place.
await mkdir(outdir, { recursive: true });
await Promise.all(outputFiles.map((file) => update(file.path, Buffer.from(file.contents))));
await update(path.join(outdir, "THIRD_PARTY_NOTICES.txt"), Buffer.from(notices));

/** Leaves a current file alone, since tests that run side by side may be serving it. */
async function update(file, content) {
  const present = await readFile(file).catch(() => null);
  if (!present?.equals(content)) await writeFile(file, content);
}
