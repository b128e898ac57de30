/**
 * A frame of another size shows the same view. Each size starts from the camera as it was before the first
 * change, so nothing adds up, and the old size gives the old camera back.
 */
import { centre, type Size } from "../geometry";
import { faceRect } from "../layout/placedBox";
import type { Shown } from "../state/store";
import {
  camera,
  centredOn,
  firstSight,
  including,
  moveTo,
  sight,
  steered,
  visibleRect,
  type Camera,
} from "./camera";
import { boxOf, ifInView } from "./place";

let adaptation: { cameraFor: (room: Size) => Camera; last: Camera } | undefined;

/** Whether the camera's last move only answered a new frame, and so is no choice of the user's. */
export function isAdapted(): boolean {
  return camera.peek() === adaptation?.last;
}

function presentView({ picture, settings }: Shown): (room: Size) => Camera {
  const [chosen, size, middle] = [camera.value, sight.value, centre(visibleRect())];
  const selection = ifInView(boxOf(picture, picture.view.selected));
  return (room) => {
    if (room.width === size.width && room.height === size.height) return chosen;
    const same = steered.value
      ? centredOn(middle, chosen.zoom)
      : firstSight(picture, settings.direction === "down");
    return selection ? including(same, faceRect(selection)) : same;
  };
}

export function followFrame(current: Shown, room: Size): void {
  const cameraFor = adaptation && isAdapted() ? adaptation.cameraFor : presentView(current);
  sight.value = room;
  moveTo(cameraFor(room), false);
  adaptation = { cameraFor, last: camera.value };
}
