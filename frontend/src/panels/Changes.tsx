/** The lines of a comparison. Each leads to where it first shows. */
import { reveal } from "../state/actions";
import { shown } from "../state/store";
import { Name } from "./Name";

export function Changes() {
  const changes = shown.value?.picture.view.changes;
  if (!changes) return null;
  const { lines, more, notCompared } = changes;
  return (
    <details open class="changes">
      <summary>What changed</summary>
      <ul class="links" aria-label="Changes">
        {lines.map(({ key, name }) => (
          <li>
            {key === null ? (
              <Name text={name} />
            ) : (
              <button class="link" onClick={() => reveal(key)}>
                <Name text={name} />
              </button>
            )}
          </li>
        ))}
        {more > 0 && <li class="muted">and {more.toLocaleString("en")} more</li>}
        {lines.length === 0 && <li>No differences{notCompared.length > 0 && " in what was compared"}.</li>}
        {notCompared.map((text) => (
          <li class="muted">Not compared: {text}.</li>
        ))}
      </ul>
    </details>
  );
}
