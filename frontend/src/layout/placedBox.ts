import type { Rect } from "../geometry";
import type { Box } from "../protocol";
import type { Face } from "./face";

export interface PlacedBox {
  box: Box;
  face: Face;
  rect: Rect;
  /** How far from the left side the header of an open box lies. */
  faceOffset: number;
  /** 1 at the top level. */
  depth: number;
}

/** The part of a box that has writing on it: all of a closed one, the header of an open one. */
export function faceRect({ rect, face, faceOffset }: PlacedBox): Rect {
  return { x: rect.x + faceOffset, y: rect.y, width: face.width, height: face.height };
}
