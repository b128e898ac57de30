/** The state that the parts of the tab share. */
import { computed, signal } from "@preact/signals";
import type { Point } from "../geometry";
import type { Picture } from "../layout/picture";
import type { BoxKey, RunList } from "../protocol";
import { DEFAULT_SETTINGS, type Settings } from "./settings";

/** The middle of the sight, as an offset from the middle of a box near it. */
export interface Viewpoint extends Point {
  key: BoxKey;
  zoom: number;
}

/** What the camera should attend to when a picture arrives. */
export type Attention =
  | { to: "box"; key: BoxKey }
  | { to: "selection" }
  | { to: "lit" }
  | { to: "landmark"; was: BoxKey; key: BoxKey }
  | { to: "viewpoint"; viewpoint: Viewpoint | null }
  | null;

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
  /** It ends when the server is back. */
  unanswered?: boolean;
}

export const settings = signal(DEFAULT_SETTINGS);
/** null: the overview. */
export const viewpoint = signal<Viewpoint | null>(null);
export const shown = signal<Shown | null>(null);
export const trouble = signal<Trouble | null>(null);

/** null until the server has answered. */
export const runs = signal<RunList["runs"] | null>(null);
export const start = signal<RunList["start"]>(null);

/** The last run that vanished while it was chosen. */
export const goneRun = signal<RunList["runs"][number] | null>(null);

export const offline = signal(false);

/** Counts the times that the server came back, after which a failed request is worth repeating. */
export const recoveries = signal(0);

export const isSharingOpen = computed(() => settings.value.sharing || settings.value.highlight !== null);

export const selectedBox = computed(() => {
  const picture = shown.value?.picture;
  return picture?.view.selected == null ? undefined : picture.boxes.get(picture.view.selected);
});
