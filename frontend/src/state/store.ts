/** The state that the parts of the tab share. */
import { computed, signal } from "@preact/signals";
import type { Picture } from "../layout/picture";
import type { BoxKey, RunList } from "../protocol";
import { DEFAULT_SETTINGS, type Settings } from "./settings";

/** What the camera should attend to when a picture arrives. */
export type Attention = { to: "box"; key: BoxKey } | { to: "selection" } | { to: "lit" } | null;

export interface Shown {
  picture: Picture;
  /** The settings that the picture stands for; `settings` runs ahead while the next one loads. */
  settings: Settings;
  attention: Attention;
}

export interface Trouble {
  title: string;
  cause: string;
  /** The picture is not the one that the settings ask for, so drawing again may help. */
  retry: boolean;
}

export const settings = signal(DEFAULT_SETTINGS);
export const shown = signal<Shown | null>(null);
export const trouble = signal<Trouble | null>(null);

/** null until the server has answered. */
export const runs = signal<RunList["runs"] | null>(null);

/** Counts the times that a run was logged again, which makes every kept answer stale. */
export const revision = signal(0);

export const selectedBox = computed(() => {
  const picture = shown.value?.picture;
  return picture?.view.selected == null ? undefined : picture.boxes.get(picture.view.selected);
});
