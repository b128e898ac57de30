/** The lines of a comparison. Each leads to where it first shows. */
import { shown } from "../state/store";
import { LinkTo } from "./LinkTo";

export function Changes() {
  const changes = shown.value?.picture.view.changes;
  if (!changes) return null;
  const { lines, more, notCompared } = changes;
  return (
    <details open class="changes">
      <summary>What changed</summary>
      <ul class="links" aria-label="Changes">
        {lines.map((link) => (
          <li>
            <LinkTo link={link} />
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
