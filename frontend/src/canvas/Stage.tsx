import { computed } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { contains } from "../geometry";
import { IconButton } from "../panels/IconButton";
import { Progress, Notice } from "../panels/Messages";
import { shown } from "../state/store";
import { fit, sight, steered, visibleRect, zoomBy, ZOOM_STEP } from "./camera";
import { Canvas } from "./Canvas";
import { Minimap } from "./Minimap";
import { enterPicture } from "./viewpoint";

/** With all of the picture in sight, a minimap would only cover a part of it. */
const allInSight = computed(() => !shown.value || contains(visibleRect(), shown.value.picture.bounds));

function Navigator() {
  const current = shown.value;
  if (!current || current.picture.boxes.size === 0) return null;
  return (
    <div class="navigator">
      {!allInSight.value && <Minimap {...current} />}
      <div class="zoom card">
        <IconButton icon="plus" label="Zoom in" onClick={() => zoomBy(ZOOM_STEP)} />
        <IconButton icon="minus" label="Zoom out" onClick={() => zoomBy(1 / ZOOM_STEP)} />
        <IconButton icon="fit" label="Fit to screen" onClick={() => fit(current.picture.bounds)} />
      </div>
    </div>
  );
}

/** The canvas, with the panels that are its children lying over one side of it. */
export function Stage({ children }: { children: ComponentChildren }) {
  const sightRef = useRef<HTMLDivElement>(null);
  const measureSight = () => ({
    width: sightRef.current?.clientWidth ?? 0,
    height: sightRef.current?.clientHeight ?? 0,
  });

  useLayoutEffect(() => {
    if (!sightRef.current) return;
    let frame = `${innerWidth} ${innerHeight}`;
    const observer = new ResizeObserver(() => {
      const size = measureSight();
      // TensorBoard hides a tab that is not in front.
      if (size.width === 0) return;
      const wasHidden = sight.value.width === 0;
      const earlierFrame = frame;
      sight.value = size;
      frame = `${innerWidth} ${innerHeight}`;
      // A panel that opens must not move the picture, but a frame that changes its size should.
      if ((wasHidden || (frame !== earlierFrame && !steered.value)) && shown.value) enterPicture(shown.value);
    });
    observer.observe(sightRef.current);
    return () => observer.disconnect();
  }, []);

  return (
    <div class="stage">
      <Canvas measureSight={measureSight} />
      <div class="sight" ref={sightRef}>
        <Notice />
        <Progress />
        <Navigator />
      </div>
      <div class="panels">{children}</div>
    </div>
  );
}
