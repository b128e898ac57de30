/** What Viz.js needs of a page, and a bare engine lacks. */

Object.assign(globalThis, {
  // Graphviz is given sizes and numbers, never a name, so all that it says is ASCII.
  TextDecoder: class {
    decode(bytes: Uint8Array): string {
      return Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
    }
  },
  // A layout must be the same each time, so it gets no randomness.
  crypto: { getRandomValues: (bytes: Uint8Array) => bytes },
  performance: { now: Date.now },
});
