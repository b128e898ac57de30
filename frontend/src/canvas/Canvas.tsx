import { effect } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { classNames } from "../classNames";
import { FONT_FAMILY } from "../layout/text";
import { runs, selectedBox, shown, trouble, type Shown } from "../state/store";
import { tasks } from "../state/tasks";
import { ArrowShape } from "./ArrowShape";
import { BoxShape, SELECTED_ID } from "./BoxShape";
import { camera } from "./camera";
import { clickBackground, doubleClick } from "./clicks";
import { colouring } from "./colours";
import { drawn, noteDrawn } from "./following";
import { listenForGestures } from "./gestures";
import { handleKey } from "./keyboard";
import { placeWorld } from "./motion";

function isBusy(): boolean {
  const waitingForRuns = runs.value === null && trouble.value === null && shown.value === null;
  return waitingForRuns || tasks.value.length > 0 || drawn.value !== shown.value;
}

function Scene({ picture, settings }: Shown) {
  const { view, boxes, arrows } = picture;
  const colours = colouring(view, settings.colourBy);
  return (
    <g
      class={classNames("scene", { spotlight: view.boxes.some((box) => box.lit) })}
      font-family={FONT_FAMILY}
    >
      <g class="arrows" aria-hidden="true">
        {arrows.map((arrow) => (
          <ArrowShape key={arrow.key} placed={arrow} selected={view.selected} />
        ))}
      </g>
      <g>
        {[...boxes].map(([key, placed]) => (
          <BoxShape
            key={key}
            placed={placed}
            hue={colours.hueOf(placed.box)}
            selected={key === view.selected}
          />
        ))}
      </g>
    </g>
  );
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
      <g ref={worldRef}>{current && <Scene {...current} />}</g>
    </svg>
  );
}
