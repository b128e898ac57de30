/**
 * The pictures that led to this one, kept until the user moves the camera. A change that undoes the last one
 * retraces its step: Hide and then Show gives the same picture at the same place.
 */
import { isSameChoice, openBoxesOf, type Settings } from "../state/settings";
import type { Shown } from "../state/store";
import { camera, steered, type Camera } from "./camera";

export interface Step {
  settings: Settings;
  layout: string;
  camera: Camera;
  steered: boolean;
}

let steps: Step[] = [];
let arrival: Camera | undefined;

const layoutOf = ({ picture }: Shown) =>
  JSON.stringify([...picture.boxes].map(([key, { rect }]) => [key, rect]));

function lastStep(): Step | undefined {
  const { x, y, zoom } = camera.value;
  if (x !== arrival?.x || y !== arrival.y || zoom !== arrival.zoom) forgetTrail();
  return steps.at(-1);
}

export function forgetTrail(): void {
  steps = [];
}

/** To be called once the camera has followed a picture. */
export function noteArrival(): void {
  arrival = camera.value;
}

/** A switch may open boxes to keep the user's place. If `wanted` flips it back, this closes them again. */
export function wayBack(current: Settings, wanted: Settings): Settings | undefined {
  const earlier = lastStep()?.settings;
  const isBack = earlier && isSameChoice(earlier, wanted) && !isSameChoice(current, wanted);
  return isBack ? { ...wanted, ...openBoxesOf(earlier) } : undefined;
}

/** Adds the step from `before` to `after`; or, if it undoes the last, takes that off and gives it. */
export function takeStep(before: Shown, after: Shown): Step | undefined {
  const last = lastStep();
  const isSameSwitches = isSameChoice(before.settings, after.settings);
  if (isSameSwitches && before.picture.boxes === after.picture.boxes) return undefined;
  const [from, to] = [layoutOf(before), layoutOf(after)];
  if (isSameSwitches && from === to) return undefined;
  if (last?.layout === to && isSameChoice(last.settings, after.settings)) return steps.pop();
  steps.push({ settings: before.settings, layout: from, camera: camera.value, steered: steered.value });
  return undefined;
}
