/** Every switch of the tab. An entry here gives it a type, a default, a place in the URL and a control. */
import { LOOK } from "./look";
import { checkbox, choice } from "./state/fieldKinds";

/** Sent to the server, which has a field of the same name for each. */
export const VIEW_SWITCHES = {
  hideVariables: checkbox("Hide variable edges", true, "Leave out the arrows that only pass weights around"),
  hideControl: choice("Control edges", {
    variables: "Hide with variables",
    all: "Hide all",
    none: "Show all",
  }),
  fold: checkbox("Fold reused scopes", true, "Draw the calls of one module inside one box"),
  hideTraining: checkbox(
    "Hide training ops",
    true,
    "Leave out gradients, optimizers, savers, initializers, summaries and metric updates",
  ),
};

/** These change only how a view is drawn. */
export const DRAWING_SWITCHES = {
  colourBy: choice("Colour by", LOOK.colourings),
  direction: choice("Direction", { down: "Top to bottom", right: "Left to right" }),
  chains: choice("Long chains", { straight: "Keep straight", wrapped: "Wrap to a page" }),
};
