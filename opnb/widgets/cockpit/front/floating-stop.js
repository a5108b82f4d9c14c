// While the bot acts and the cockpit is scrolled away, STOP and a small live picture float over the notebook.

import { button, span } from "../../front/dom.js";

/** How long the bot still counts as acting after its last gesture. */
export const LINGER_MS = 2500;

const GAP = 8;

/**
 * @param {Shell} shell
 * @param {HTMLElement} dock Holds STOP. The very same button floats, and the very same canvas.
 */
export function floatWhenScrolledAway({ link, root, stopArea, stage }, dock) {
  const name = span("opnb-dock-name");
  const preview = button("Go to the cockpit", () => root.scrollIntoView({ block: "center" }), {
    text: "",
    kind: "opnb-mini-feed",
  });
  const shown = new Map([stopArea, stage.el].map((part) => [/** @type {Element} */ (part), 1]));
  let lingering = 0;

  function update() {
    const { controls, connection, approval, handoff } = link.state;
    const acting = connection !== "gone" && Boolean(controls?.run || controls?.agent || lingering);
    const floats = acting && (shown.get(stopArea) ?? 1) <= 0.6;
    const waits = approval || handoff != null ? "The agent needs you" : null;
    name.textContent = controls?.stopped ? "Stopped" : (waits ?? controls?.run?.name ?? "opnb");
    const home = floats && shown.get(stage.el) === 0 ? preview : stage.live;
    if (stage.feed.canvas.parentNode !== home) home.prepend(stage.feed.canvas);
    if (floats === Boolean(dock.popover) || !dock.isConnected) return;
    dock.popover = null;
    if (!floats) return;
    const others = [...document.querySelectorAll(".opnb-dock[popover]")];
    dock.style.setProperty("--under", `${others.reduce((sum, each) => sum + each.clientHeight + GAP, 0)}px`);
    dock.popover = "manual";
    dock.showPopover();
  }

  function linger() {
    clearTimeout(lingering);
    lingering = setTimeout(() => {
      lingering = 0;
      update();
    }, LINGER_MS);
    update();
  }

  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, intersectionRatio } of entries) shown.set(target, intersectionRatio);
      update();
    },
    { threshold: [0, 0.01, 0.6, 1] },
  );
  for (const part of shown.keys()) observer.observe(part);
  link.signal.addEventListener("abort", () => observer.disconnect());
  link.watch("controls", () => (dock.popover ? linger() : update()));
  for (const key of ["connection", "approval", "handoff"]) link.watch(key, update);
  link.on("controls.acted", linger);
  dock.prepend(preview, name);
  stopArea.append(dock);
}
