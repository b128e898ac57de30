// Runs in the page before its own scripts, so that no time includes a trip to the browser's driver.
(() => {
  if (window !== top) return;

  const POLL_MS = 10;
  const LIMIT_MS = 300_000;

  // The tab's frame has the page's origin, so they share a thread: whatever blocks it delays this timer.
  let lastTick = performance.now();
  let longestPause = 0;
  setInterval(() => {
    const now = performance.now();
    longestPause = Math.max(longestPause, now - lastTick);
    lastTick = now;
  }, POLL_MS);

  const tabWindow = () => document.querySelector("iframe[src*=varhide]")?.contentWindow;
  const inTab = (selector) => tabWindow()?.document.querySelector(selector);
  const inShadow = (host, selector) => host?.shadowRoot?.querySelector(selector);

  const conditions = {
    picture: () => inTab("[aria-busy=false] [data-name]"),
    hits: () => /match/.test(inTab("[role=search] [role=status]")?.textContent),
    stockPicture() {
      const board = inShadow(document.querySelector("tf-graph-dashboard"), "tf-graph-board");
      const scene = inShadow(inShadow(board, "tf-graph"), "tf-graph-scene");
      return board?.progress?.value >= 100 && inShadow(scene, "#root g.node");
    },
  };

  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  /** The page's age in seconds, once the condition holds and a frame has been painted. */
  async function until(condition) {
    const deadline = performance.now() + LIMIT_MS;
    do {
      if (performance.now() > deadline) throw new Error(`gave up waiting for ${condition}`);
      const failure = inTab("[role=alert]")?.textContent;
      if (failure) throw new Error(`the tab says: ${failure}`);
      await pause(POLL_MS);
    } while (!conditions[condition]());
    await new Promise(requestAnimationFrame);
    await pause(0);
    return performance.now() / 1000;
  }

  window.stopwatch = {
    until,

    /** Makes `answer` the seconds from the next click or keystroke in the tab until the condition holds. */
    arm(event, condition) {
      const acted = new Promise((resolve) => {
        tabWindow().addEventListener(event, resolve, { capture: true, once: true });
      });
      this.answer = acted.then(async () => {
        const start = performance.now() / 1000;
        return (await until(condition)) - start;
      });
    },

    /** The page's age in seconds when TensorBoard began to load the tab. */
    shellSeconds: () => (tabWindow().performance.timeOrigin - performance.timeOrigin) / 1000,

    /** The longest that the page could not respond since the last call, in seconds. */
    takeLongestPause() {
      const longest = longestPause;
      longestPause = 0;
      return longest / 1000;
    },

    /** Bytes on the wire, for the URLs that match a pattern. */
    received(pattern) {
      return [window, tabWindow()]
        .flatMap((frame) => frame?.performance.getEntriesByType("resource") ?? [])
        .filter(({ name }) => new RegExp(pattern).test(name))
        .reduce((sum, { transferSize }) => sum + transferSize, 0);
    },
  };
})();
