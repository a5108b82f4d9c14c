// Showing the picture at its real size or larger, for a small window on a large screen.

import { button, h } from "../../front/dom.js";

/** CSS pixels to a frame pixel. 0 fits the picture in the stage. */
const ZOOMS = { Fit: 0, "1:1": 1, "2×": 2 };

/** @param {import("./stage.js").Stage} stage */
export function zoomSwitch(stage) {
  const { viewport, picture } = stage;
  /** The part of the picture to keep in view, as shares of its width and height: where it was last pressed. */
  let [x, y] = [0.5, 0.5];
  picture.addEventListener("pointerdown", (event) => {
    [x, y] = stage.pointOf(event).map((along, axis) => along / stage.size[axis]);
  });

  /** @param {string} chosen @param {number} factor */
  function show(chosen, factor) {
    viewport.classList.toggle("opnb-zoomed", factor > 0);
    viewport.style.setProperty("--zoom", String(factor));
    viewport.scrollTo(
      x * picture.offsetWidth - viewport.clientWidth / 2,
      y * picture.offsetHeight - viewport.clientHeight / 2,
    );
    for (const choice of choices) choice.ariaPressed = String(choice.ariaLabel === chosen);
  }
  const choices = Object.entries(ZOOMS).map(([name, factor]) => button(name, () => show(name, factor)));
  show("Fit", 0);
  return h("div", { class: "opnb-switch", role: "group", "aria-label": "Picture size" }, ...choices);
}
