/** Keeps the browser's address and history in step with the tab. */
import { effect } from "@preact/signals";
import { readAddress, withAddress, type Address } from "./address";
import { update } from "./drawing";
import { isSameDestination } from "./settings";
import { settings, viewpoint } from "./store";

const currentAddress = (): Address => ({ settings: settings.value, viewpoint: viewpoint.value });

/** Another run, graph or focus is another page of the history, so that Back returns from it. */
function write(address: Address): void {
  const { history, location } = window.parent;
  const url = new URL(location.href);
  url.hash = withAddress(location.hash, address);
  if (url.href === location.href) return;
  const written = readAddress(location.hash).settings;
  const isNewPage = written.run !== null && !isSameDestination(written, address.settings);
  try {
    history[isNewPage ? "pushState" : "replaceState"](history.state, "", url);
  } catch {
    // Safari refuses more than a few calls a second, as when a key is held. The next change catches up.
  }
}

/** Back, Forward and a link pasted over the address of an open tab change the fragment and reload nothing. */
function follow(): void {
  const linked = readAddress(window.parent.location.hash);
  if (linked.settings.run === null) write(currentAddress());
  else if (withAddress("", linked) !== withAddress("", currentAddress())) {
    update(linked.settings, { to: "viewpoint", viewpoint: linked.viewpoint });
  }
}

export function keepUrlCurrent(): void {
  ({ settings: settings.value, viewpoint: viewpoint.value } = readAddress(window.parent.location.hash));
  effect(() => write(currentAddress()));
  // The first comes at once, before anything can write over the new address; a script's change gives only the second.
  for (const event of ["popstate", "hashchange"]) window.parent.addEventListener(event, follow);
}
