import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const focusCanvas = () => document.querySelector<SVGElement>(".canvas")?.focus({ preventScroll: true });

/** A button that removes itself would drop the keyboard's focus. From within this element, the picture gets it. */
export function useKeptFocus(): RefObject<HTMLElement | null> {
  const element = useRef<HTMLElement>(null);
  const hasFocus = () => element.current?.contains(document.activeElement) ?? false;
  const hadFocus = hasFocus();
  useLayoutEffect(() => {
    if (hadFocus && document.activeElement === document.body) focusCanvas();
  });
  useLayoutEffect(
    () => () => {
      if (hasFocus()) focusCanvas();
    },
    [],
  );
  return element;
}
