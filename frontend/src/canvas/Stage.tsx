import { computed } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../panels/IconButton";
import { Progress, Notice } from "../panels/Messages";
import { shown } from "../state/store";
import { fit, isAllInSight, zoomBy, ZOOM_STEP } from "./camera";
import { Canvas } from "./Canvas";
import { watchRoom } from "./following";
import { Minimap } from "./Minimap";

/** With all of the picture in sight, a minimap would only cover a part of it. */
const allInSight = computed(() => !shown.value || isAllInSight(shown.value.picture.bounds));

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
  useLayoutEffect(() => (sightRef.current ? watchRoom(sightRef.current) : undefined), []);

  return (
    <div class="stage">
      <Canvas room={sightRef} />
      <div class="sight" ref={sightRef}>
        <Notice />
        <Progress />
        <Navigator />
      </div>
      <div class="panels">{children}</div>
    </div>
  );
}
