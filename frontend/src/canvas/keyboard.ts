/** The keys of the canvas. */
import { cheapest } from "../collections";
import { centre, distance, type Point } from "../geometry";
import { ancestors, type Picture } from "../layout/picture";
import { faceRect, type PlacedBox } from "../layout/placedBox";
import { activate, focusOn, hideBox, select, toggleTrace, turnPage } from "../state/actions";
import type { Settings } from "../state/settings";
import { selectedBox, settings, shown } from "../state/store";
import { fit, isAllInSight, panBy, visibleRect, zoomBy, ZOOM_STEP } from "./camera";
import { boxOf, centralBox } from "./place";
import { keepInView } from "./viewpoint";

export const KEY_HELP: [keys: string, effect: string, changes?: keyof Settings][] = [
  ["Arrows", "Select a neighbour"],
  ["N, P", "Select the next, previous box"],
  ["Enter", "Open or close"],
  ["PgUp, PgDn", "Turn a stack's page"],
  ["U, D", "Trace upstream, downstream", "trace"],
  ["F, Backspace", "Focus, and step back out", "focus"],
  ["H", "Hide the box", "hiddenBoxes"],
  ["Esc", "Select nothing"],
  ["Shift+Arrows", "Pan"],
  ["+, −, 0", "Zoom in, out, to fit"],
  ["/", "Search"],
];

const PAN_STEP = 80;
const SIDEWAYS_PENALTY = 2;
const HEADINGS = new Map<string, Point>([
  ["ArrowUp", { x: 0, y: -1 }],
  ["ArrowDown", { x: 0, y: 1 }],
  ["ArrowLeft", { x: -1, y: 0 }],
  ["ArrowRight", { x: 1, y: 0 }],
]);

const middleOf = (box: PlacedBox) => centre(faceRect(box));

function goTo(box: PlacedBox | undefined): void {
  if (!box || !shown.value) return;
  keepInView(box, shown.value);
  select(box.box.key);
}

function neighbour({ boxes }: Picture, from: PlacedBox | undefined, heading: Point): PlacedBox | undefined {
  if (!from) {
    const inSight = visibleRect();
    const top = { x: centre(inSight).x, y: inSight.y };
    return cheapest(boxes.values(), (box) => distance(middleOf(box), top));
  }
  return cheapest(boxes.values(), (box) => {
    const [dx, dy] = [middleOf(box).x - middleOf(from).x, middleOf(box).y - middleOf(from).y];
    const ahead = dx * heading.x + dy * heading.y;
    return ahead > 1 ? ahead + SIDEWAYS_PENALTY * Math.abs(dx * heading.y + dy * heading.x) : Infinity;
  });
}

function inOrder(picture: Picture, from: PlacedBox | undefined, step: number): PlacedBox | undefined {
  const all = [...picture.boxes.values()];
  if (from) return all.at((all.indexOf(from) + step) % all.length);
  return isAllInSight(picture.bounds) ? all[0] : centralBox(picture);
}

function commandsOnSelection(picture: Picture, { box }: PlacedBox): [string, () => void][] {
  const turn = (step: number) => {
    const stack = [box, ...ancestors(picture, box.key)].find(({ page }) => page !== null);
    if (stack?.page) turnPage(stack, stack.page.index + step);
  };
  return [
    ["enter", () => activate(box)],
    [" ", () => activate(box)],
    ["pageup", () => turn(-1)],
    ["pagedown", () => turn(1)],
    ["u", () => toggleTrace("upstream")],
    ["d", () => toggleTrace("downstream")],
    ["f", () => focusOn(box.open === null ? box.parent : box.key)],
    ["h", () => hideBox(box)],
    ["escape", () => select(null)],
  ];
}

function commandFor(event: KeyboardEvent, picture: Picture): (() => void) | undefined {
  // With a trace on, the picture's selection lags by a request, and keys may come faster than that.
  const selected = boxOf(picture, settings.value.selected) ?? selectedBox.value;
  const heading = HEADINGS.get(event.key);
  if (heading && event.shiftKey) return () => panBy(-heading.x * PAN_STEP, -heading.y * PAN_STEP);
  if (heading) return () => goTo(neighbour(picture, selected, heading));
  const { breadcrumbs } = picture.view;
  const commands = new Map<string, () => void>([
    ["n", () => goTo(inOrder(picture, selected, 1))],
    ["p", () => goTo(inOrder(picture, selected, -1))],
    ["+", () => zoomBy(ZOOM_STEP)],
    ["=", () => zoomBy(ZOOM_STEP)],
    ["-", () => zoomBy(1 / ZOOM_STEP)],
    ["0", () => fit(picture.bounds)],
    ...(selected ? commandsOnSelection(picture, selected) : []),
  ]);
  if (breadcrumbs.length > 0) commands.set("backspace", () => focusOn(breadcrumbs.at(-2)?.key ?? null));
  return commands.get(event.key.toLowerCase());
}

export function handleKey(event: KeyboardEvent): void {
  if (!shown.value || event.ctrlKey || event.metaKey || event.altKey) return;
  const command = commandFor(event, shown.value.picture);
  if (!command) return;
  event.preventDefault();
  command();
}
