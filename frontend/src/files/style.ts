import type { Direction } from "../layout/problem";
import type { ColourBy } from "../look";

/** As in tb_varhide/drawing/style.py. */
export interface Style {
  direction: Direction;
  colourBy: ColourBy;
  wrap: boolean;
  title: string | null;
  /** The line under the title. */
  totals: string;
  /** The footer says what is hidden, and has the view's notes. */
  notes: boolean;
}
