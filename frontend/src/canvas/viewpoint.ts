/** Where the camera goes when one picture follows another, or the room for the picture changes. */
import { centre, union, type Point, type Rect, type Size } from "../geometry";
import { faceRect, type PlacedBox } from "../layout/placedBox";
import type { BoxKey } from "../protocol";
import type { Shown, Viewpoint } from "../state/store";
import {
  camera,
  centredOn,
  firstSight,
  including,
  isInTheClear,
  moveTo,
  sight,
  steered,
  steerTo,
  uncovering,
  visibleRect,
  zoomOutFor,
  type Camera,
} from "./camera";
import { boxOf, cameraAt, centralBox, ifInView, landmark } from "./place";
import { forgetTrail, takeStep, type Step } from "./trail";

/** The box that holds still on screen, as it was and as it is. */
interface Anchor {
  from: PlacedBox;
  to: PlacedBox;
}

const isDown = ({ settings }: Shown) => settings.direction === "down";
const selectionOf = ({ picture }: Shown) => boxOf(picture, picture.view.selected);

function showingBox(from: Camera, box: PlacedBox, { picture }: Shown): Camera {
  return uncovering(from, faceRect(box), picture.bounds);
}

/** The box acted on, else the selection if it was in view, else the nearest to the middle that is left. */
function anchorOf(before: Shown, after: Shown): Anchor | undefined {
  const pair = (from: PlacedBox | undefined, key: BoxKey | null = from?.box.key ?? null) => {
    const to = boxOf(after.picture, key);
    return from && to && { from, to };
  };
  const { attention } = after;
  if (attention?.to === "box") return pair(boxOf(before.picture, attention.key));
  if (attention?.to === "landmark") return pair(boxOf(before.picture, attention.was), attention.key);
  const { selected } = after.picture.view;
  const isNewSelection = after.settings.selected !== before.settings.selected;
  const selection = isNewSelection ? boxOf(before.picture, selected) : selectionOf(before);
  const deselected = selected === null ? ifInView(selectionOf(before)) : undefined;
  return (
    pair(ifInView(selection), selected) ??
    pair(deselected) ??
    pair(centralBox(before.picture, (key) => after.picture.boxes.has(key)))
  );
}

/** Shifts the camera with the anchor, and gives the shift in the picture's units. */
function hold({ from, to }: Anchor, down: boolean): Point {
  // The flow enters a box in the middle of one side, and so that is the point to hold.
  const entry = ({ rect }: PlacedBox) =>
    down ? { ...centre(rect), y: rect.y } : { ...centre(rect), x: rect.x };
  const shift = { x: entry(to).x - entry(from).x, y: entry(to).y - entry(from).y };
  const { x, y, zoom } = camera.value;
  moveTo({ x: x - shift.x * zoom, y: y - shift.y * zoom, zoom }, false);
  return shift;
}

/** A box too large to be seen whole gets half the sight, so that some of its surroundings stay. */
function beginningOf(rect: Rect): Rect {
  const room = visibleRect();
  const part = (extent: keyof Size) => (rect[extent] > room[extent] ? room[extent] / 2 : rect[extent]);
  return { ...rect, width: part("width"), height: part("height") };
}

function centredOnSelection(after: Shown): Camera | undefined {
  const box = selectionOf(after);
  return box && showingBox(centredOn(centre(box.rect), Math.max(camera.value.zoom, 1)), box, after);
}

/** A link that was made with the selection in view shows it in a smaller frame too. */
function linkedSight(after: Shown, linked: Viewpoint): Camera | undefined {
  const [same, selection] = [cameraAt(after.picture, linked), selectionOf(after)];
  return same && selection?.box.key === linked.key ? showingBox(same, selection, after) : same;
}

/** Where the user asked to look, if anywhere. */
function attendedSight(after: Shown): Camera | undefined {
  const { attention, picture } = after;
  switch (attention?.to) {
    case "box": {
      const box = boxOf(picture, attention.key);
      return box && showingBox(including(camera.value, beginningOf(box.rect)), box, after);
    }
    case "lit": {
      const lit = [...picture.boxes.values()].filter(({ box }) => box.lit);
      const area = union(lit.map(({ rect }) => rect));
      return lit[0] && showingBox(centredOn(centre(area), zoomOutFor(area)), lit[0], after);
    }
    case "selection":
      return centredOnSelection(after);
    case "viewpoint":
      return attention.viewpoint ? linkedSight(after, attention.viewpoint) : undefined;
    default:
      return undefined;
  }
}

/** Starts afresh: where the user asked to look, else at the beginning, with `wanted` in view. */
export function enterPicture(after: Shown, wanted = selectionOf(after)): void {
  forgetTrail();
  steered.value = false;
  moveTo(firstSight(after.picture, isDown(after)), false);
  const attended = attendedSight(after);
  if (attended) steerTo(attended, false);
  else if (wanted) keepInView(wanted, after, false);
}

export function keepInView(box: PlacedBox, current: Shown, glide = true): void {
  if (isInTheClear(camera.value, faceRect(box), current.picture.bounds)) return;
  steerTo(showingBox(camera.value, box, current), glide);
}

function isSameGraph(before: Shown, after: Shown): boolean {
  return before.settings.run === after.settings.run && before.picture.view.graph === after.picture.view.graph;
}

/** Into a focus or out of one. So different a picture starts afresh, with what was being looked at. */
function changeFocus(after: Shown, looked: PlacedBox | undefined): void {
  const kept = boxOf(after.picture, looked?.box.key ?? null);
  const isInside = kept !== undefined && kept.box.kind !== "outside" && looked?.box.kind !== "outside";
  const goal = isInside ? kept : selectionOf(after);
  enterPicture(after, goal);
  // Where the beginning does not show it, the middle of the sight is the better place for it.
  if (goal && steered.value && !after.attention) {
    steerTo(showingBox(centredOn(centre(goal.rect), camera.value.zoom), goal, after), false);
  }
}

/**
 * Moves the camera for `after`, which has `room` on screen. Where boxes can slide from their old places, it gives
 * how far the picture's origin moved under the camera.
 */
export function followPicture(before: Shown | null, after: Shown, room: Size): Point | undefined {
  const continues = before !== null && isSameGraph(before, after) && after.attention?.to !== "viewpoint";
  // What was in view is judged by the room that there was.
  const [looked, anchor] = continues ? [landmark(before.picture), anchorOf(before, after)] : [];
  sight.value = room;
  if (continues && before.settings.focus !== after.settings.focus) changeFocus(after, looked);
  else if (!before || !anchor) enterPicture(after);
  else return continuePicture(after, anchor, takeStep(before, after));
  return undefined;
}

function continuePicture(after: Shown, anchor: Anchor, retraced: Step | undefined): Point {
  const { attention, picture } = after;
  const shift = hold(anchor, isDown(after));
  if (retraced && attention?.to !== "selection" && attention?.to !== "lit") {
    steered.value = retraced.steered;
    moveTo(retraced.camera, true);
    const selection = ifInView(selectionOf(after));
    if (selection) keepInView(selection, after);
    return shift;
  }
  const attended = attendedSight(after);
  const overview = firstSight(picture, isDown(after));
  // Until the user picks a viewpoint, the one to keep is the overview, as long as it shows their place.
  const isOverview = !steered.value && picture.view.selected === null;
  if (attended) steerTo(attended, true);
  else if (isOverview && isInTheClear(overview, faceRect(anchor.to), picture.bounds)) moveTo(overview, true);
  else {
    if (isOverview || shift.x !== 0 || shift.y !== 0) steered.value = true;
    keepInView(anchor.to, after);
  }
  return shift;
}

/** A panel opened or closed, or the tab is seen for the first time. */
export function followRoom(current: Shown | null, room: Size): void {
  const wasHidden = sight.value.width === 0;
  const looked = current && landmark(current.picture);
  const wasInView = ifInView(looked ?? undefined);
  sight.value = room;
  if (!current) return;
  if (wasHidden) enterPicture(current);
  else if (wasInView) keepInView(wasInView, current);
}
