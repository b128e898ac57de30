/** Movement between pictures. It only animates towards what the DOM already says. */
import { overlap, type Point } from "../geometry";
import type { Picture } from "../layout/picture";
import { visibleRect, type Camera } from "./camera";

const TIMING = { duration: 240, easing: "cubic-bezier(0.2, 0, 0.2, 1)" };
const FADE_IN = [{ opacity: 0, offset: 0 }, { opacity: 0, offset: 0.4 }]; // prettier-ignore
// With more boxes than this in sight, frames would be dropped, and a jump looks better than a stutter.
const MAX_MOVING_BOXES = 150;

const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

const translation = ({ x, y }: Point) => `translate(${x}px, ${y}px)`;

export function placeWorld(world: SVGGElement, camera: Camera, glide: boolean): void {
  const from = glide && !reducedMotion.matches ? getComputedStyle(world).transform : null;
  for (const animation of world.getAnimations()) animation.cancel();
  world.style.transform = `${translation(camera)} scale(${camera.zoom})`;
  if (from) world.animate([{ transform: from, offset: 0 }], TIMING);
}

/** Slides each box from where its key was; `shift` is how far the picture's origin has moved. */
export function moveBoxes(world: SVGGElement, before: Picture, after: Picture, shift: Point): void {
  const inSight = visibleRect();
  const seen = [...after.boxes.values()].filter(({ rect }) => overlap(rect, inSight));
  if (reducedMotion.matches || seen.length > MAX_MOVING_BOXES) return;
  const elements = world.querySelectorAll(".box");
  let moved = before.arrows.length !== after.arrows.length;
  for (const [index, { box, rect }] of [...after.boxes.values()].entries()) {
    const element = elements.item(index);
    const earlier = before.boxes.get(box.key)?.rect;
    if (!earlier) {
      if (overlap(rect, inSight)) element.animate(FADE_IN, TIMING);
      continue;
    }
    const start = { ...earlier, x: earlier.x + shift.x, y: earlier.y + shift.y };
    if (!overlap(rect, inSight) && !overlap(start, inSight)) continue;
    if (start.x !== rect.x || start.y !== rect.y) {
      moved = true;
      element.animate([{ transform: translation(start) }, { transform: translation(rect) }], TIMING);
    }
    if (earlier.width !== rect.width || earlier.height !== rect.height) {
      const size = { width: `${earlier.width}px`, height: `${earlier.height}px`, offset: 0 };
      element.querySelector(".body")?.animate([size], TIMING);
    }
  }
  if (moved) world.querySelector(".arrows")?.animate(FADE_IN, TIMING);
}
