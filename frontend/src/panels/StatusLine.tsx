import { canApply } from "../host";
import { update } from "../state/drawing";
import { offline, shown, trouble } from "../state/store";
import { useKeptFocus } from "./useKeptFocus";

const LAYOUT_NOTES = {
  full: [],
  quick: [
    "The full layout failed or ran long, so this is a simpler one. Close or focus a box to get it back.",
  ],
  rows: [
    "Graphviz could not lay this out, so this is a simpler layout in rows. Try closing or focusing a box.",
  ],
};

function Notes({ notes }: { notes: string[] }) {
  const [first, ...others] = notes;
  if (first === undefined) return null;
  if (others.length === 0) return <p class="notes">{first}</p>;
  return (
    <details class="notes">
      <summary>
        {first} (and {others.length} more)
      </summary>
      <ul tabindex={0}>
        {others.map((note) => (
          <li>{note}</li>
        ))}
      </ul>
    </details>
  );
}

/** Always says what the picture leaves out. */
export function StatusLine() {
  const line = useKeptFocus();
  if (!shown.value) return null;
  const { view, effort } = shown.value.picture;
  return (
    <section ref={line} class="status" aria-label="What is hidden">
      <div class="hidden-items" aria-live="polite">
        <span class="muted">{view.hidden.length > 0 ? "Hidden:" : "Nothing is hidden."}</span>
        {view.hidden.map(({ text, undo }) =>
          !canApply(undo) ? (
            <button disabled title="This file does not hold it">
              {text}
            </button>
          ) : (
            <button title="Bring back" onClick={() => update(undo)}>
              {text} <span class="undo">Show</span>
            </button>
          ),
        )}
      </div>
      {offline.value && !trouble.value && (
        <p class="notes">TensorBoard does not answer, so this picture may be out of date.</p>
      )}
      <Notes notes={[...LAYOUT_NOTES[effort], ...view.notes]} />
    </section>
  );
}
