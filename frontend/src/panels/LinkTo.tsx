import type { Link } from "../protocol";
import { reveal } from "../state/actions";
import { Name } from "./Name";

/** A name that leads to its box, if it has one. */
export function LinkTo({ link: { key, name } }: { link: Link }) {
  if (key === null) return <Name text={name} />;
  return (
    <button class="link" onClick={() => reveal(key)}>
      <Name text={name} />
    </button>
  );
}
