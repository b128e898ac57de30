/** Drag to pan; turn the wheel or pinch to zoom. */
import { distance, type Point } from "../geometry";
import { panBy, zoomBy } from "./camera";

const DRAG_THRESHOLD = 4;
const PIXELS_PER_LINE = 30;
// A touchpad's pinch arrives as a wheel with Ctrl held, in much smaller steps.
const ZOOM_PER_PIXEL = { wheel: 0.0018, pinch: 0.01 };
const MAX_WHEEL_EXPONENT = 0.4;

export function listenForGestures(canvas: SVGSVGElement, signal: AbortSignal): void {
  const pointers = new Map<number, Point>();
  let dragged = false;

  const positionOf = (event: MouseEvent): Point => {
    const { left, top } = canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  };

  const press = (event: PointerEvent) => {
    if (event.button === 2) return;
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, positionOf(event));
    dragged = false;
  };

  const move = (event: PointerEvent) => {
    const last = pointers.get(event.pointerId);
    if (!last || event.buttons === 0) return;
    const now = positionOf(event);
    if (!dragged && distance(last, now) < DRAG_THRESHOLD) return;
    dragged = true;
    // Capturing any earlier would take clicks away from the boxes.
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, now);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) zoomBy(distance(now, other) / (distance(last, other) || 1), other);
    else panBy(now.x - last.x, now.y - last.y);
  };

  const release = (event: PointerEvent) => pointers.delete(event.pointerId);

  const swallowClickAfterDrag = (event: MouseEvent) => {
    if (dragged) event.stopPropagation();
    dragged = false;
  };

  const wheel = (event: WheelEvent) => {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
    if (event.shiftKey) {
      // Browsers differ in whether Shift swaps the wheel's axes.
      panBy(0, -(event.deltaY || event.deltaX) * unit);
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      panBy(-event.deltaX * unit, 0);
    } else {
      const exponent = -event.deltaY * unit * ZOOM_PER_PIXEL[event.ctrlKey ? "pinch" : "wheel"];
      zoomBy(
        Math.exp(Math.sign(exponent) * Math.min(Math.abs(exponent), MAX_WHEEL_EXPONENT)),
        positionOf(event),
      );
    }
  };

  canvas.addEventListener("pointerdown", press, { signal });
  canvas.addEventListener("pointermove", move, { signal });
  canvas.addEventListener("pointerup", release, { signal });
  canvas.addEventListener("pointercancel", release, { signal });
  canvas.addEventListener("click", swallowClickAfterDrag, { signal, capture: true });
  canvas.addEventListener("wheel", wheel, { signal, passive: false });
}
