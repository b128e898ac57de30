/** Puts a view together from the parts that are in sight for a state. */
import { at, tally } from "../collections";
import type { Arrow, Box, BoxKey, Details, Measure, ViewState } from "../protocol";
import type { Copying, SceneParts } from "./parts";

const KINDS: Arrow["kind"][] = ["data", "variable", "control"];
const HUB_DEGREE = 16;

/** By piece, each after the one around it. */
type InSight = Map<number, Box>;

/** As `mark_hubs` in tb_varhide/view/arrows.py. Which arrows join a hub depends on what is open. */
function markHubs(arrows: Arrow[]): void {
  const degrees = tally(arrows.flatMap(({ source, target }) => [source, target]));
  const degree = (key: BoxKey) => degrees.get(key) ?? 0;
  const hubs = new Set([...degrees.keys()].filter((key) => degree(key) >= HUB_DEGREE));
  for (const arrow of [...arrows].reverse()) {
    const ends = [arrow.source, arrow.target];
    if (ends.some((key) => hubs.has(key)) && ends.every((key) => degree(key) > (hubs.has(key) ? 2 : 1))) {
      arrow.hub = true;
      for (const key of ends) degrees.set(key, degree(key) - 1);
    }
  }
}

function copyArrows(copies: Copying[][], boxes: InSight): Arrow[] {
  // A piece's number is higher than those of the pieces around it.
  const innermost = (pieces: number[]) => pieces.findLast((piece) => boxes.has(piece)) ?? -1;
  const arrowFor = ({ sources, targets, label, count }: Copying): Arrow[] => {
    const [from, to] = [innermost(sources), innermost(targets)];
    const [source, target] = [boxes.get(from)?.key, boxes.get(to)?.key];
    if (!source || !target || targets.includes(from) || sources.includes(to)) return [];
    return [
      { source, target, kind: "copy", label, count, bridged: false, hub: false, removed: false, lit: false },
    ];
  };
  const drawn = copies.flatMap((ways) => ways.flatMap(arrowFor).slice(0, 1));
  const distinct = new Map<string, Arrow>();
  for (const arrow of drawn) {
    const ends = JSON.stringify([arrow.source, arrow.target]);
    const first = distinct.get(ends);
    distinct.set(ends, first ? { ...first, count: first.count + arrow.count } : arrow);
  }
  return [...distinct.values()];
}

export class Assembly {
  private readonly selects = new Map<string | null, number>();
  private readonly opens = new Map<string | null, number>();

  constructor(readonly parts: SceneParts) {
    const own = parts.pieces.flatMap(({ closed, details }, piece) =>
      details ? [{ key: closed.key, piece, opens: true }] : [],
    );
    for (const { key, piece, opens } of [...parts.aliases, ...own]) {
      this.selects.set(key, piece);
      if (opens) this.opens.set(key, piece);
    }
  }

  view(state: ViewState & { measure?: Measure | null }): SceneParts["empty"] {
    const variable = this.variable(state.selected);
    // A highlight gives a variable a box of its own.
    const isLit = variable && state.selected === state.highlight && state.hideVariables;
    const selected = isLit
      ? undefined
      : variable
        ? (variable.piece ?? undefined)
        : this.selects.get(state.selected);
    const inSight = this.boxesInSight(state, selected);
    const [boxes, arrows] = [[...inSight.values()], this.arrowsBetween(inSight)];

    for (const [piece, box] of inSight)
      box.amount = at(this.parts.pieces, piece).amounts[state.measure ?? ""] ?? null;

    const lighting = this.parts.lightings.find(({ key }) => key === state.highlight);
    for (const box of lighting?.lit.flatMap((piece) => inSight.get(piece) ?? []) ?? []) box.lit = true;
    const litArrows = new Map(lighting?.arrows);
    const lit = [...inSight].flatMap(([piece, { key, open }]) => {
      const arrow = litArrows.get(piece);
      return arrow && !open ? [{ ...arrow, target: key }] : [];
    });
    if (lighting?.source && lit.length > 0) boxes.push(lighting.source);
    arrows.push(...lit);

    markHubs(arrows);
    return {
      ...this.parts.empty,
      boxes,
      arrows: [...arrows, ...copyArrows(this.parts.copies, inSight)],
      selected: inSight.get(selected ?? -1)?.key ?? null,
      variable: variable?.details.name ?? null,
    };
  }

  details(key: BoxKey | null): Details | undefined {
    return (
      this.variable(key)?.details ?? this.parts.pieces[this.selects.get(key) ?? -1]?.details ?? undefined
    );
  }

  private variable(key: BoxKey | null) {
    return this.parts.variables.find((variable) => variable.key === key);
  }

  /** Being open, and the page, hold for the like boxes of all blocks in a row. */
  private twinOf(piece: number): BoxKey {
    const { twin, key } = at(this.parts.pieces, piece).closed;
    return twin ?? key;
  }

  private boxesInSight(state: ViewState, selected: number | undefined): InSight {
    const { pieces, top } = this.parts;
    const byTwin = <Value>(choices: [string, Value][]) =>
      new Map(
        choices.flatMap(([key, value]) => {
          const piece = this.opens.get(key);
          return piece === undefined ? [] : [[this.twinOf(piece), value] as const];
        }),
      );
    const isOpen = byTwin([
      ...state.opened.map((key): [string, boolean] => [key, true]),
      ...state.closed.map((key): [string, boolean] => [key, false]),
    ]);
    const pages = byTwin(Object.entries(state.pages));
    for (let piece = pieces[selected ?? -1]; piece?.outer != null; piece = pieces[piece.outer]) {
      isOpen.set(this.twinOf(piece.outer), true);
      pages.set(this.twinOf(piece.outer), piece.onPage);
    }

    const boxes: InSight = new Map();
    const add = (number: number) => {
      const [piece, twin] = [at(pieces, number), this.twinOf(number)];
      if (!piece.opened || !(isOpen.get(twin) ?? piece.startsOpen)) {
        boxes.set(number, { ...piece.closed });
        return;
      }
      const { page } = piece.opened;
      const index = Math.min(pages.get(twin) ?? page?.index ?? 0, piece.pages.length - 1);
      boxes.set(number, { ...piece.opened, page: page && { ...page, index } });
      at(piece.pages, index).forEach(add);
    };
    top.forEach(add);
    return boxes;
  }

  /** In the server's order, on which the layout depends. */
  private arrowsBetween(boxes: InSight): Arrow[] {
    const closed = new Map(
      [...boxes].flatMap(([piece, { key, open }], place) => (open ? [] : [[piece, { key, place }]])),
    );
    const found = this.parts.arrows.flatMap(({ source, target, arrow }) => {
      const [from, to] = [closed.get(source), closed.get(target)];
      if (!from || !to) return [];
      const order = (from.place * boxes.size + to.place) * KINDS.length + KINDS.indexOf(arrow.kind);
      return [{ order, arrow: { ...arrow, source: from.key, target: to.key } }];
    });
    return found.sort((a, b) => a.order - b.order).map(({ arrow }) => arrow);
  }
}
