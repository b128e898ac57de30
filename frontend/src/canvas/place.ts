/** The user's place in a picture, told by its boxes, so that it outlasts a new layout. */
import { cheapest } from "../collections";
import { centre, clamp, distance, overlap, type Point, type Rect } from "../geometry";
import type { Picture } from "../layout/picture";
import { faceRect, type PlacedBox } from "../layout/placedBox";
import type { BoxKey, View } from "../protocol";
import type { Shown, Viewpoint } from "../state/store";
import { camera, centredOn, isAllInSight, isInTheClear, steered, visibleRect, type Camera } from "./camera";

export function boxOf({ boxes }: Picture, key: BoxKey | null): PlacedBox | undefined {
  return key === null ? undefined : boxes.get(key);
}

export function ifInView(box: PlacedBox | undefined): PlacedBox | undefined {
  return box && overlap(faceRect(box), visibleRect()) ? box : undefined;
}

function gap(point: Point, { x, y, width, height }: Rect): number {
  return distance(point, { x: clamp(point.x, x, x + width), y: clamp(point.y, y, y + height) });
}

/** The closed box nearest to the middle of the sight, of those that `counts`. */
export function centralBox(
  picture: Picture,
  counts: (key: BoxKey) => boolean = () => true,
): PlacedBox | undefined {
  const middle = centre(visibleRect());
  return cheapest(picture.boxes.values(), ({ box, rect }) =>
    box.open || !counts(box.key) ? Infinity : gap(middle, rect),
  );
}

/** What the user is looking at: the selection if it is in view, and else the box in the middle. */
export function landmark(picture: Picture): PlacedBox | undefined {
  return ifInView(boxOf(picture, picture.view.selected)) ?? centralBox(picture);
}

/** The box that `next` must have for the place to be kept. With all in sight, no one box is the place. */
export function landmarkToKeep({ picture }: Shown, next: View): BoxKey | undefined {
  const isSelectionKept = next.selected !== null && ifInView(boxOf(picture, picture.view.selected));
  return isSelectionKept || isAllInSight(picture.bounds) ? undefined : centralBox(picture)?.box.key;
}

/** null while the camera is where a new visit would put it. */
export function viewpointIn(picture: Picture): Viewpoint | null {
  if (!steered.value) return null;
  // Told from the selection, a viewpoint also says that the selection is to be seen.
  const selection = boxOf(picture, picture.view.selected);
  const isSeen = selection && isInTheClear(camera.value, faceRect(selection), picture.bounds);
  const near = isSeen ? selection : (centralBox(picture, (key) => key !== selection?.box.key) ?? selection);
  if (!near) return null;
  const [middle, origin] = [centre(visibleRect()), centre(near.rect)];
  const [x, y] = [Math.round(middle.x - origin.x), Math.round(middle.y - origin.y)];
  return { key: near.box.key, x, y, zoom: Number(camera.value.zoom.toPrecision(3)) };
}

export function cameraAt(picture: Picture, { key, x, y, zoom }: Viewpoint): Camera | undefined {
  const near = boxOf(picture, key);
  return near && centredOn({ x: centre(near.rect).x + x, y: centre(near.rect).y + y }, zoom);
}
