import { useRef } from "preact/hooks";
import { download, openFile, type Format } from "../state/files";
import { shown } from "../state/store";

const FORMATS: [Format, text: string, label: string][] = [
  ["svg", "SVG", "Download SVG"],
  ["png", "PNG", "Download PNG"],
  ["pbtxt", ".pbtxt", "Download the rewritten graph as .pbtxt"],
  ["pb", ".pb", "Download the rewritten graph as .pb"],
];

export function Files() {
  const picker = useRef<HTMLInputElement>(null);
  const current = shown.value;
  return (
    <section>
      <button onClick={() => picker.current?.click()}>Open file</button>
      <input
        ref={picker}
        type="file"
        hidden
        onChange={({ currentTarget }) => {
          const file = currentTarget.files?.[0];
          if (file) openFile(file);
          // Otherwise choosing the same file again is no change.
          currentTarget.value = "";
        }}
      />
      <div class="downloads">
        <span class="muted">Download</span>
        {FORMATS.map(([format, text, label]) => (
          <button
            aria-label={label}
            title={label}
            disabled={!current}
            onClick={() => {
              if (current) download(format, current);
            }}
          >
            {text}
          </button>
        ))}
      </div>
    </section>
  );
}
