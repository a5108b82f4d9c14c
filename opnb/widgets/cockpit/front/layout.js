// What the person can adjust: the panes' sizes, the theme, the font size and fullscreen.

import { button, div, h, hidden, span } from "../../front/dom.js";
import { zoomSwitch } from "./zoom.js";

const STORE = "opnb.cockpit";
const FONT_SIZES = { min: 10, max: 22 };

/** @typedef {{ side?: number, height?: number, font?: number, theme?: string }} Preferences */

/** Storage throws in a sandboxed frame, where preferences then last only as long as the view.
 * @returns {Preferences}
 */
function stored() {
  try {
    return { ...JSON.parse(localStorage.getItem(STORE) ?? "{}") };
  } catch {
    return {};
  }
}

/** @param {Shell} shell */
export function layout(shell) {
  const { el, root, stage, link } = shell;
  const preferences = stored();
  const themes = ["Auto", "Light", "Dark"].map((theme) => button(theme, () => prefer({ theme })));

  function apply() {
    const { side, height, font, theme = "Auto" } = preferences;
    root.style.setProperty("--side", side ? `${side}px` : null);
    root.style.setProperty("--height", height ? `${height}px` : null);
    el.style.fontSize = font ? `${font}px` : "";
    el.dataset.theme = theme;
    for (const choice of themes) choice.ariaPressed = String(choice.ariaLabel === theme);
  }

  /** @param {Preferences} change */
  function prefer(change) {
    Object.assign(preferences, change);
    apply();
    try {
      localStorage.setItem(STORE, JSON.stringify(preferences));
    } catch {}
  }

  /** @param {number} by */
  const growFont = (by) => {
    const font = Math.round(Number.parseFloat(getComputedStyle(el).fontSize)) + by;
    prefer({ font: Math.min(FONT_SIZES.max, Math.max(FONT_SIZES.min, font)) });
  };
  const options = hidden(
    div(
      "opnb-row opnb-options",
      h("div", { class: "opnb-switch", role: "group", "aria-label": "Theme" }, ...themes),
      button("Smaller text", () => growFont(-1), { text: "A−" }),
      button("Larger text", () => growFont(1), { text: "A+" }),
    ),
  );
  const showOptions = () => {
    options.hidden = !options.hidden;
    settings.ariaExpanded = String(!options.hidden);
  };
  const settings = button("Appearance", showOptions, { icon: "sliders" });
  const toggleFullscreen = () =>
    document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen();
  const fullscreen = button("Fullscreen", toggleFullscreen, { icon: "expand" });
  fullscreen.hidden = !document.fullscreenEnabled;

  const rate = span("opnb-time");
  let drawn = 0;
  const timer = setInterval(() => {
    const fps = stage.feed.drawn - drawn;
    drawn = stage.feed.drawn;
    rate.textContent =
      drawn && link.connection !== "gone" ? `${stage.size.join("×")} · ${fps ? `${fps} fps` : "still"}` : "";
  }, 1000);
  link.signal.addEventListener("abort", () => clearInterval(timer));

  shell.side.before(
    splitter(
      "Panel width",
      "vertical",
      () => -shell.side.offsetWidth,
      (at) => prefer({ side: at && Math.max(180, -at) }),
    ),
  );
  root.append(
    splitter(
      "Picture height",
      "horizontal",
      () => stage.el.offsetHeight,
      (at) => prefer({ height: at && Math.max(160, at) }),
    ),
  );
  shell.footer.append(rate, zoomSwitch(stage), options, settings, fullscreen);
  apply();
}

/**
 * A handle to drag or to move with the arrow keys. A double click sets undefined, for the default.
 * @param {string} label
 * @param {"vertical" | "horizontal"} orientation
 * @param {() => number} get A length that grows as the handle goes right or down.
 * @param {(length: number | undefined) => void} set
 */
function splitter(label, orientation, get, set) {
  const axis = orientation === "vertical" ? "clientX" : "clientY";
  const handle = h("div", {
    class: "opnb-splitter",
    role: "separator",
    tabindex: 0,
    "aria-label": label,
    "aria-orientation": orientation,
  });
  handle.onpointerdown = (down) => {
    const start = get() - down[axis];
    down.preventDefault();
    handle.setPointerCapture(down.pointerId);
    handle.onpointermove = (move) => handle.hasPointerCapture(move.pointerId) && set(start + move[axis]);
  };
  handle.ondblclick = () => set(undefined);
  handle.onkeydown = (event) => {
    const step = { ArrowLeft: -20, ArrowUp: -20, ArrowRight: 20, ArrowDown: 20 }[event.key];
    if (!step) return;
    event.preventDefault();
    set(get() + step);
  };
  return handle;
}
