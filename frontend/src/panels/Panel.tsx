import type { ComponentChildren } from "preact";
import { IconButton } from "./IconButton";
import { Name } from "./Name";
import { useKeptFocus } from "./useKeptFocus";

interface PanelProps {
  name: string;
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

export function Panel({ name, title, onClose, children }: PanelProps) {
  const panel = useKeptFocus();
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
