import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { pictureUrl, requestJson } from "../api";
import { canApply } from "../host";
import type { Hits, Link } from "../protocol";
import { reveal } from "../state/actions";
import { update } from "../state/drawing";
import { NO_BOXES_CHOSEN } from "../state/settings";
import { shown } from "../state/store";
import { Name } from "./Name";
import { useAnswer, type Answer } from "./useAnswer";

const TYPING_PAUSE_MS = 80;
const LIST_ID = "search-hits";
// Preact's types allow this role only beside a `datalist`, which cannot show a hit's note.
const COMBOBOX: object = { role: "combobox" };
const hitId = (index: number) => `search-hit-${index}`;

const offerOf = ({ shownBy }: Link) => (shownBy && canApply(shownBy.undo) ? shownBy : null);
const leadsSomewhere = (hit: Link) => hit.key !== null || offerOf(hit) !== null;

function searchUrl(query: string): string | null {
  if (!shown.value) return null;
  // What is open or selected changes no hit, so going to one must not start the search again.
  const { hiddenBoxes, foldScopes } = shown.value.settings;
  const settings = { ...shown.value.settings, ...NO_BOXES_CHOSEN, hiddenBoxes, foldScopes };
  return pictureUrl("search", { ...shown.value, settings }, { query });
}

function summary({ value, error, pending }: Answer<Hits>): string {
  if (pending || !value) return (pending ? undefined : error) ?? "Searching…";
  const total = value.total.toLocaleString("en") + (value.atLeast ? " or more" : "");
  if (value.total > value.hits.length) return `The first ${value.hits.length} of ${total} matches`;
  return value.total === 0 ? "Nothing matches" : `${total} ${value.total === 1 ? "match" : "matches"}`;
}

/** The server indexes the names while the user reaches for a key: in parts, so that a query can go between. */
function useIndexing(url: string | null) {
  useLayoutEffect(() => {
    if (url === null) return;
    const controller = new AbortController();
    const index = async () => {
      while ((await requestJson<Hits>(url, { signal: controller.signal })).atLeast);
    };
    // A query meets the same failure, and shows it.
    index().catch(() => undefined);
    return () => controller.abort();
  }, [url]);
}

function useSlashToFocus() {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      if (event.key !== "/" || (event.target as Element).matches("input[type=search], select")) return;
      event.preventDefault();
      input.current?.select();
      input.current?.focus();
    };
    document.addEventListener("keydown", listener);
    return () => document.removeEventListener("keydown", listener);
  }, []);
  return input;
}

export function Search() {
  const input = useSlashToFocus();
  const [query, setQuery] = useState("");
  const [listing, setListing] = useState(false);
  const [active, setActive] = useState(0);
  // Enter may be pressed before the hits are in.
  const [entered, setEntered] = useState(false);
  const [focused, setFocused] = useState(false);
  useIndexing(focused ? searchUrl("") : null);
  const url = query.trim() === "" ? null : searchUrl(query.trim());
  const answer = useAnswer<Hits>(url, TYPING_PAUSE_MS);
  const hits = answer.value?.hits ?? [];
  const open = listing && url !== null;

  /** A hit that has no box is gone to through the switch that it offers. */
  const choose = (hit: Link | undefined, takesOffer = hit?.key === null) => {
    const offer = takesOffer && hit && offerOf(hit);
    if (offer) update(offer.undo, { to: "selection" });
    else if (hit?.key != null) reveal(hit.key);
    else return;
    setListing(false);
  };

  useLayoutEffect(() => {
    if (!entered || answer.pending) return;
    setEntered(false);
    choose(hits.slice(active).find(leadsSomewhere));
  });

  useLayoutEffect(
    () => document.getElementById(hitId(active))?.scrollIntoView({ block: "nearest" }),
    [active],
  );

  const press = (event: KeyboardEvent) => {
    if (event.key === "Enter") setEntered(true);
    else if (event.key === "Escape" && open) setListing(false);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const step = event.key === "ArrowDown" ? 1 : hits.length - 1;
      if (open && hits.length > 0) setActive((active + step) % hits.length);
      setListing(true);
    } else return;
    event.preventDefault();
  };

  return (
    <div class="search" role="search">
      <input
        ref={input}
        type="search"
        {...COMBOBOX}
        aria-label="Search"
        aria-expanded={open}
        aria-controls={open ? LIST_ID : undefined}
        aria-activedescendant={open && hits[active] ? hitId(active) : undefined}
        placeholder="Search names, classes, ops, variables (regex)"
        autocomplete="off"
        spellcheck={false}
        value={query}
        onInput={({ currentTarget }) => {
          setQuery(currentTarget.value);
          setActive(0);
          setEntered(false);
          setListing(true);
        }}
        onClick={() => setListing(true)}
        onFocus={() => setFocused(true)}
        onBlur={() => {
          setFocused(false);
          setListing(false);
        }}
        onKeyDown={press}
      />
      {open && (
        // A press in the list must not take the focus, or the list would close before the click.
        <div class="hits card" onMouseDown={(event) => event.preventDefault()}>
          <p class="muted" role="status">
            {summary(answer)}
          </p>
          <ul id={LIST_ID} role="listbox" aria-label="Matches">
            {hits.map((hit, index) => (
              <li
                id={hitId(index)}
                role="option"
                aria-selected={index === active}
                aria-disabled={!leadsSomewhere(hit)}
                onClick={({ target }) =>
                  choose(hit, hit.key === null || (target as Element).matches(".offer"))
                }
              >
                <Name text={hit.name} />
                <span class="muted">{hit.note}</span>
                {offerOf(hit) && <span class="offer">{offerOf(hit)?.text}</span>}
              </li>
            ))}
          </ul>
        </div>
      )}
    </div>
  );
}
