/** What a click does. The picture may move between the two of a double click, so the first names the box. */
import type { Box } from "../protocol";
import { activate, select, turnPage } from "../state/actions";

let firstClicked: Box | undefined;

const isRepeat = (event: MouseEvent) => event.detail > 1;

export function clickBox(event: MouseEvent, box: Box): void {
  event.stopPropagation();
  if (isRepeat(event) && firstClicked) return;
  firstClicked = undefined;
  const control = (event.target as Element).closest(".control");
  if (box.page && control?.matches(".next")) turnPage(box, box.page.index + 1);
  else if (box.page && control?.matches(".previous")) turnPage(box, box.page.index - 1);
  else if (isRepeat(event)) return;
  else if (control || box.turnsTo !== null) activate(box);
  else {
    firstClicked = box;
    select(box.key);
  }
}

export function clickBackground(event: MouseEvent): void {
  if (isRepeat(event)) return;
  firstClicked = undefined;
  select(null);
}

export function doubleClick(): void {
  if (firstClicked) activate(firstClicked);
}
