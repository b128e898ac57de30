import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./IconButton";
import { Name } from "./Name";

interface PanelProps {
  name: string;
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

export function Panel({ name, title, onClose, children }: PanelProps) {
  const panel = useRef<HTMLElement>(null);
  const hadFocus = useRef(false);
  hadFocus.current = panel.current?.contains(document.activeElement) ?? false;

  // A button that removes itself would drop the keyboard's focus to the top of the page.
  const focusCanvas = () => document.querySelector<SVGElement>(".canvas")?.focus({ preventScroll: true });
  useLayoutEffect(() => {
    if (hadFocus.current && document.activeElement === document.body) focusCanvas();
  });
  useLayoutEffect(
    () => () => {
      if (panel.current?.contains(document.activeElement)) focusCanvas();
    },
    [],
  );

  return (
    <section ref={panel} class="panel" aria-label={name}>
      <header>
        <h2>
          <Name text={title} />
        </h2>
        <IconButton icon="close" label={`Close ${name.toLowerCase()}`} onClick={onClose} />
      </header>
      <div class="panel-body" tabindex={0}>
        {children}
      </div>
    </section>
  );
}
