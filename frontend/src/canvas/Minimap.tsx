import type { TargetedPointerEvent } from "preact";
import { classNames } from "../classNames";
import { clamp } from "../geometry";
import type { Shown } from "../state/store";
import { camera, centredOn, sight, steerTo, visibleRect } from "./camera";
import { colouring } from "./colours";
import { mappedArea, minimapSize } from "./navigator";

// A component of its own, so that panning draws this one rectangle again and not the boxes.
function SightMarker() {
  return <rect class="sight-marker" {...visibleRect()} />;
}

export function Minimap({ picture, settings }: Shown) {
  const area = mappedArea(picture.bounds);
  const colours = colouring(picture.view, settings.colourBy);

  const steer = (event: TargetedPointerEvent<SVGSVGElement>) => {
    if (event.buttons !== 1) return;
    const map = event.currentTarget;
    map.setPointerCapture(event.pointerId);
    const { left, top, width, height } = map.getBoundingClientRect();
    const x = area.x + clamp((event.clientX - left) / width, 0, 1) * area.width;
    const y = area.y + clamp((event.clientY - top) / height, 0, 1) * area.height;
    steerTo(centredOn({ x, y }, camera.value.zoom), false);
  };

  return (
    <svg
      class="minimap card"
      role="img"
      aria-label="Minimap"
      {...minimapSize(picture.bounds, sight.value)}
      viewBox={`${area.x} ${area.y} ${area.width} ${area.height}`}
      preserveAspectRatio="none"
      onPointerDown={steer}
      onPointerMove={steer}
    >
      {[...picture.boxes].map(([key, { box, rect }]) => {
        const hue = colours.hueOf(box);
        const marked = box.lit || key === picture.view.selected;
        const names = classNames("spot", {
          around: box.open === true,
          tinted: typeof hue === "number",
          marked,
        });
        return <rect key={key} class={names} style={{ "--hue": hue }} {...rect} />;
      })}
      <SightMarker />
    </svg>
  );
}
