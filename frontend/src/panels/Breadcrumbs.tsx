import { focusOn } from "../state/actions";
import { shown } from "../state/store";
import { useKeptFocus } from "./useKeptFocus";

export function Breadcrumbs() {
  const nav = useKeptFocus();
  const crumbs = shown.value?.picture.view.breadcrumbs ?? [];
  if (crumbs.length === 0) return null;
  const trail = [{ key: null, label: "Whole graph" }, ...crumbs];
  return (
    <nav ref={nav} class="breadcrumbs" aria-label="Breadcrumbs">
      <ol>
        {trail.map(({ key, label }, index) => (
          <li>
            {index === crumbs.length ? (
              <strong aria-current="location">{label}</strong>
            ) : (
              <button class="link" onClick={() => focusOn(key)}>
                {label}
              </button>
            )}
          </li>
        ))}
      </ol>
    </nav>
  );
}
