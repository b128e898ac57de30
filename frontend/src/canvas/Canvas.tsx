import { effect } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { runs, selectedBox, shown, trouble } from "../state/store";
import { tasks } from "../state/tasks";
import { SELECTED_ID } from "./BoxShape";
import { camera } from "./camera";
import { clickBackground, clickBox, doubleClick } from "./clicks";
import { drawn, noteDrawn } from "./following";
import { listenForGestures } from "./gestures";
import { handleKey } from "./keyboard";
import { placeWorld } from "./motion";
import { Scene } from "./Scene";

function isBusy(): boolean {
  const waitingForRuns = runs.value === null && trouble.value === null && shown.value === null;
  return waitingForRuns || tasks.value.length > 0 || drawn.value !== shown.value;
}

/** `room` is the part of the canvas that no panel covers. */
export function Canvas({ room }: { room: RefObject<HTMLElement | null> }) {
  const canvasRef = useRef<SVGSVGElement>(null);
  const worldRef = useRef<SVGGElement>(null);
  const current = shown.value;

  useLayoutEffect(() => {
    const [canvas, world] = [canvasRef.current, worldRef.current];
    if (!canvas || !world) return;
    const listening = new AbortController();
    listenForGestures(canvas, listening.signal);
    // These two bypass rendering: one must be immediate, and the other runs on every frame of a drag.
    const stopBusy = effect(() => canvas.setAttribute("aria-busy", String(isBusy())));
    const stopCamera = effect(() => placeWorld(world, camera.value, camera.value.glide));
    return () => {
      listening.abort();
      stopBusy();
      stopCamera();
    };
  }, []);

  useLayoutEffect(() => {
    // The same change may open a panel, which renders after this but still before the next paint.
    queueMicrotask(() => {
      if (worldRef.current && room.current) noteDrawn(current, worldRef.current, room.current);
    });
  }, [current]);

  return (
    <svg
      ref={canvasRef}
      class="canvas"
      role="tree"
      aria-label="Model"
      aria-activedescendant={selectedBox.value ? SELECTED_ID : undefined}
      tabindex={0}
      onKeyDown={handleKey}
      onClick={clickBackground}
      onDblClick={doubleClick}
    >
      <g ref={worldRef}>
        {current && (
          <Scene picture={current.picture} colourBy={current.settings.colourBy} onBoxClick={clickBox} />
        )}
      </g>
    </svg>
  );
}
