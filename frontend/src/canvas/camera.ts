/** Which part of the picture is on screen. */
import { signal } from "@preact/signals";
import { centre, clamp, contains, grow, overlap, union, type Point, type Rect, type Size } from "../geometry";
import type { Picture } from "../layout/picture";
import { minimapSize, navigatorRect } from "./navigator";

/** A point `p` of the picture is drawn at `p * zoom + (x, y)`. */
export interface Camera extends Point {
  zoom: number;
}

const ZOOM = {
  least: 0.01,
  /** Below this the smallest text is hard to read, so the camera never goes there unasked. */
  readable: 0.78,
  /** A small graph is enlarged only so far. */
  largestFit: 1.2,
  most: 4,
};
const MARGIN = 20;
export const ZOOM_STEP = 1.3;

export const camera = signal<Camera & { glide: boolean }>({ x: 0, y: 0, zoom: 1, glide: false });

/** The part of the canvas that no panel covers. It starts at the canvas's corner. */
export const sight = signal<Size>({ width: 0, height: 0 });

/** Whether the user has chosen a viewpoint in this graph. */
export const steered = signal(false);

export function moveTo({ x, y, zoom }: Camera, glide: boolean): void {
  camera.value = { x, y, zoom, glide };
}

/** A move that leaves the overview behind. */
export function steerTo(to: Camera, glide: boolean): void {
  steered.value = true;
  moveTo(to, glide);
}

export function panBy(dx: number, dy: number): void {
  const { x, y, zoom } = camera.value;
  steerTo({ x: x + dx, y: y + dy, zoom }, false);
}

/** Zooms around a point of the canvas; without one, glides around the middle. */
export function zoomBy(factor: number, around?: Point): void {
  const pivot = around ?? centre({ x: 0, y: 0, ...sight.value });
  const { x, y, zoom } = camera.value;
  const next = clamp(zoom * factor, ZOOM.least, ZOOM.most);
  const scaled = (from: number, to: number) => from + ((to - from) * next) / zoom;
  steerTo({ x: scaled(pivot.x, x), y: scaled(pivot.y, y), zoom: next }, around === undefined);
}

/** The part of the picture that is in sight. */
export function visibleRect({ x, y, zoom }: Camera = camera.value): Rect {
  return { x: -x / zoom, y: -y / zoom, width: sight.value.width / zoom, height: sight.value.height / zoom };
}

export function isAllInSight(bounds: Rect, from: Camera = camera.value): boolean {
  return contains(visibleRect(from), bounds);
}

export function centredOn(point: Point, wantedZoom: number): Camera {
  const zoom = clamp(wantedZoom, ZOOM.least, ZOOM.most);
  return { x: sight.value.width / 2 - point.x * zoom, y: sight.value.height / 2 - point.y * zoom, zoom };
}

function zoomToFit({ width, height }: Rect): number {
  const room = grow({ x: 0, y: 0, ...sight.value }, -MARGIN);
  return clamp(Math.min(room.width / (width || 1), room.height / (height || 1)), ZOOM.least, ZOOM.largestFit);
}

export function fit(rect: Rect): void {
  steerTo(centredOn(centre(rect), zoomToFit(rect)), true);
}

/** The zoom that shows as much of `rect` as stays readable, and is no closer than the present one. */
export function zoomOutFor(rect: Rect): number {
  return Math.min(camera.value.zoom, Math.max(zoomToFit(rect), ZOOM.readable));
}

/** The least move that brings `rect` into sight or, where it is too large, fills the sight with it. */
export function including(from: Camera, rect: Rect): Camera {
  const slide = (axis: keyof Point, extent: keyof Size) => {
    const startInSight = MARGIN - rect[axis] * from.zoom;
    const endInSight = sight.value[extent] - MARGIN - (rect[axis] + rect[extent]) * from.zoom;
    return clamp(from[axis], Math.min(startInSight, endInSight), Math.max(startInSight, endInSight));
  };
  return { x: slide("x", "width"), y: slide("y", "height"), zoom: from.zoom };
}

function onScreen({ x, y, zoom }: Camera, rect: Rect): Rect {
  return { x: x + rect.x * zoom, y: y + rect.y * zoom, width: rect.width * zoom, height: rect.height * zoom };
}

/** With all of the picture in sight, there is no minimap. */
function coveredCorner(from: Camera, bounds: Rect): Rect {
  return navigatorRect(sight.value, isAllInSight(bounds, from) ? null : minimapSize(bounds, sight.value));
}

/** Whether all of `rect` is in sight, with nothing over it, in a picture of these `bounds`. */
export function isInTheClear(from: Camera, rect: Rect, bounds: Rect): boolean {
  return contains(visibleRect(from), rect) && !overlap(onScreen(from, rect), coveredCorner(from, bounds));
}

/** The least move that brings `rect` into sight and out from under the minimap. */
export function uncovering(from: Camera, rect: Rect, bounds: Rect): Camera {
  if (isInTheClear(from, rect, bounds)) return from;
  const fitting = zoomToFit(rect);
  const isTooLarge =
    rect.width * from.zoom > sight.value.width || rect.height * from.zoom > sight.value.height;
  const inSight = isTooLarge ? centredOn(centre(rect), fitting) : including(from, rect);
  if (isInTheClear(inSight, rect, bounds)) return inSight;
  // The move itself may bring the minimap up.
  const corner = grow(navigatorRect(sight.value, minimapSize(bounds, sight.value)), MARGIN / 2);
  const { x, y, width, height } = onScreen(inSight, rect);
  const [left, up] = [x + width - corner.x, y + height - corner.y];
  const goesLeft = left <= x && (left <= up || up > y);
  return goesLeft ? { ...inSight, x: inSight.x - left } : { ...inSight, y: inSight.y - Math.min(up, y) };
}

/** All of the picture if its text stays readable, and otherwise its beginning. */
export function firstSight({ bounds, boxes }: Picture, down: boolean): Camera {
  const zoom = Math.max(zoomToFit(bounds), ZOOM.readable);
  const axis = down ? "y" : "x";
  const rects = [...boxes.values()].filter(({ box }) => !box.open).map(({ rect }) => rect);
  const start = union(rects)[axis];
  const first = rects.find((rect) => rect[axis] === start) ?? bounds;
  const beginning = union([first, { ...first, [axis]: bounds[axis] }]);
  return including(centredOn(centre(bounds), zoom), beginning);
}
