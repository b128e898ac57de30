import { useLayoutEffect, useState } from "preact/hooks";
import { droppedFiles, nameOf } from "../state/dropped";
import { openFiles } from "../state/files";

const carriesFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files") ?? false;

/** Makes the whole tab a target for dropped files and folders. */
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
      if (event.dataTransfer) openFiles(nameOf(event.dataTransfer.files), droppedFiles(event.dataTransfer));
    });
    return () => listening.abort();
  }, []);
  return entered > 0 ? (
    <div class="drop-zone">Drop a graph, a saved model or a run's folder to draw it</div>
  ) : null;
}
