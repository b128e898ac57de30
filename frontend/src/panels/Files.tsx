import { useRef } from "preact/hooks";
import { host } from "../host";
import { chosenFiles, nameOf } from "../state/dropped";
import { download, openFiles, type Format } from "../state/files";
import { shown } from "../state/store";

const FORMATS: [Format, text: string, label: string][] = [
  ["svg", "SVG", "Download SVG"],
  ["png", "PNG", "Download PNG"],
  ["html", "HTML", "Download an HTML file that works offline"],
  ["pbtxt", ".pbtxt", "Download the rewritten graph as .pbtxt"],
  ["pb", ".pb", "Download the rewritten graph as .pb"],
];

function Openers() {
  const picker = useRef<HTMLInputElement>(null);
  const pick = (folder: boolean) => {
    picker.current?.toggleAttribute("webkitdirectory", folder);
    picker.current?.click();
  };
  return (
    <>
      <div class="openers">
        <button onClick={() => pick(false)}>Open file</button>
        <button onClick={() => pick(true)}>Open folder</button>
      </div>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          const files = [...(currentTarget.files ?? [])];
          if (files.length > 0) openFiles(nameOf(files), chosenFiles(files));
          // Otherwise choosing the same file again is no change.
          currentTarget.value = "";
        }}
      />
    </>
  );
}

export function Files() {
  const current = shown.value;
  const formats = FORMATS.filter(([format]) => !host.isFile || format === "svg" || format === "png");
  return (
    <section>
      {!host.isFile && <Openers />}
      <div class="downloads">
        <span class="muted">Download</span>
        {formats.map(([format, text, label]) => (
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
