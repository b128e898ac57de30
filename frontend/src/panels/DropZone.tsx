import { useLayoutEffect, useState } from "preact/hooks";
import { openFile } from "../state/files";

const carriesFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files") ?? false;

/** Makes the whole tab a target for a dropped file. */
export function DropZone() {
  // Each element that a drag crosses is entered before the last one is left.
  const [entered, setEntered] = useState(0);
  useLayoutEffect(() => {
    const listening = new AbortController();
    const on = (type: "dragenter" | "dragleave" | "dragover" | "drop", act?: (event: DragEvent) => void) => {
      const listener = (event: DragEvent) => {
        if (!carriesFiles(event)) return;
        event.preventDefault();
        act?.(event);
      };
      document.addEventListener(type, listener, { signal: listening.signal });
    };
    on("dragenter", () => setEntered((count) => count + 1));
    on("dragleave", () => setEntered((count) => Math.max(0, count - 1)));
    on("dragover");
    on("drop", (event) => {
      setEntered(0);
      const file = event.dataTransfer?.files[0];
      if (file) openFile(file);
    });
    return () => listening.abort();
  }, []);
  return entered > 0 ? (
    <div class="drop-zone">Drop a graph, an event file or a saved model to draw it</div>
  ) : null;
}
