/** Ties the camera to the page: to the picture that is drawn, the room that it has, and the URL. */
import { effect, signal } from "@preact/signals";
import type { Size } from "../geometry";
import { isSameDestination } from "../state/settings";
import { settings, shown, viewpoint, type Shown } from "../state/store";
import { camera, sight } from "./camera";
import { moveBoxes } from "./motion";
import { viewpointIn } from "./place";
import { followFrame, isAdapted } from "./resizing";
import { noteArrival } from "./trail";
import { followPicture, followRoom } from "./viewpoint";

// Browsers allow only so many changes of the URL in a second.
const REST_MS = 200;

/** What the DOM holds, which lags `shown` until Preact has rendered. */
export const drawn = signal<Shown | null>(null);

/** TensorBoard gives a tab that is not in front a frame of no height. The room that it last had then stands. */
function roomOf(element: Element): Size {
  const { clientWidth: width, clientHeight: height } = element;
  return [width, height, innerWidth, innerHeight].includes(0) ? sight.peek() : { width, height };
}

function noteViewpoint(): void {
  const current = drawn.peek();
  if (!current || current !== shown.peek() || sight.peek().width === 0 || isAdapted()) return;
  if (isSameDestination(current.settings, settings.peek())) viewpoint.value = viewpointIn(current.picture);
}

export function noteDrawn(current: Shown | null, world: SVGGElement, room: Element): void {
  const before = drawn.value;
  const shift = current && followPicture(before, current, roomOf(room));
  if (before && shift && before.picture.boxes !== current.picture.boxes) {
    moveBoxes(world, before.picture, current.picture, shift);
  }
  drawn.value = current;
  noteArrival();
  noteViewpoint();
}

/** Gives the function that stops it. */
export function watchRoom(room: Element): () => void {
  let frame = `${innerWidth} ${innerHeight}`;
  const observer = new ResizeObserver(() => {
    const [size, earlierFrame] = [roomOf(room), frame];
    frame = `${innerWidth} ${innerHeight}`;
    if (size.width === sight.value.width && size.height === sight.value.height) return;
    const isNewFrame = sight.value.width > 0 && (frame !== earlierFrame || isAdapted());
    noteViewpoint();
    if (drawn.value && isNewFrame) followFrame(drawn.value, size);
    else followRoom(drawn.value, size);
  });
  observer.observe(room);
  return () => observer.disconnect();
}

/** Notes the viewpoint when the camera comes to rest, and at once when a gesture or a press ends. */
export function keepViewpointCurrent(): void {
  effect(() => {
    const resting = setTimeout(noteViewpoint, REST_MS, camera.value, sight.value);
    return () => clearTimeout(resting);
  });
  for (const event of ["pointerup", "click", "keyup"]) document.addEventListener(event, noteViewpoint);
}
