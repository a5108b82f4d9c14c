// While the bot acts and the cockpit is scrolled away, STOP and a small live picture float over the notebook.

import { button, h } from "../../front/dom.js";

/** How long the bot still counts as acting after its last gesture. */
export const LINGER_MS = 2500;

const GAP = 8;

/**
 * @param {import("./shell.js").Shell} shell
 * @param {HTMLElement} dock Holds STOP. The very same button floats, and the very same canvas.
 */
export function keepInSight({ link, root, safety, stage }, dock) {
  const name = h("span", { class: "opnb-dock-name" });
  const peek = button("Go to the cockpit", () => root.scrollIntoView({ block: "center" }), {
    text: "",
    kind: "opnb-peek",
  });
  const shown = new Map([safety, stage.el].map((part) => [/** @type {Element} */ (part), 1]));
  let lingering = 0;

  function update() {
    const { drive, connection, approval, handoff } = link.state;
    const acting = connection !== "gone" && Boolean(drive?.run || drive?.agent || lingering);
    const floats = acting && (shown.get(safety) ?? 1) <= 0.6;
    const waits = approval || handoff != null ? "The agent needs you" : null;
    name.textContent = drive?.stopped ? "Stopped" : (waits ?? drive?.run?.name ?? "opnb");
    const home = floats && shown.get(stage.el) === 0 ? peek : stage.live;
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

  const sight = new IntersectionObserver(
    (entries) => {
      for (const { target, intersectionRatio } of entries) shown.set(target, intersectionRatio);
      update();
    },
    { threshold: [0, 0.01, 0.6, 1] },
  );
  for (const part of shown.keys()) sight.observe(part);
  link.signal.addEventListener("abort", () => sight.disconnect());
  link.watch("drive", () => (dock.popover ? linger() : update()));
  for (const key of ["connection", "approval", "handoff"]) link.watch(key, update);
  link.on("drive.acted", linger);
  dock.prepend(peek, name);
  safety.append(dock);
}
