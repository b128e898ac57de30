// Builds the tab into the Python package, from where the plugin serves it.
import { Buffer } from "node:buffer";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { thirdPartyNotices } from "./notices.js";

const root = path.dirname(path.dirname(fileURLToPath(import.meta.url)));
const outdir = path.join(root, "..", "tb_varhide", "plugin", "static");

const { metafile, outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: [
    { in: "src/index.tsx", out: "index" },
    { in: "src/styles/index.css", out: "index" },
    { in: "src/layout/worker.ts", out: "worker" },
  ],
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  // Graphviz's WebAssembly is held in a string, which escapes would make far longer.
  charset: "utf8",
  metafile: true,
  write: false,
});
const notices = await thirdPartyNotices(root, Object.keys(metafile.inputs));

// Nothing is written until all has been built, so a failure leaves the last good bundle in place.
await mkdir(outdir, { recursive: true });
await Promise.all(outputFiles.map((file) => update(file.path, Buffer.from(file.contents))));
await update(path.join(outdir, "THIRD_PARTY_NOTICES.txt"), Buffer.from(notices));

/** Leaves a current file alone, since tests that run side by side may be serving it. */
async function update(file, content) {
  const present = await readFile(file).catch(() => null);
  if (!present?.equals(content)) await writeFile(file, content);
}
