/** What the shapes are drawn on. */
import { createContext } from "preact";
import { PAGE_PALETTE, type Palette } from "./palette";

export interface Medium {
  palette: Palette;
  /** A still picture: it has no controls, and is read with whatever fonts its reader has. */
  isStill: boolean;
}

export const Medium = createContext<Medium>({ palette: PAGE_PALETTE, isStill: false });
