// A sweep's progress bar and its STOP.

import { div, h, span, stopButton } from "../../front/dom.js";

/** @type {Record<string, string>} */
const TROUBLE = {
  waiting: "STOP cannot reach a busy kernel from here. Interrupt the kernel instead.",
  lost: "The kernel does not answer.",
  gone: "The kernel has ended, and the sweep with it.",
};

/** @param {{ el: HTMLElement, link: Link }} props */
export function render({ el, link }) {
  const good = div("opnb-sweep-good");
  const bad = div("opnb-sweep-bad");
  const track = h(
    "div",
    { class: "opnb-sweep-track", role: "progressbar", "aria-label": "Cases" },
    good,
    bad,
  );
  const text = span("opnb-sweep-text");
  const note = h("span", { class: "opnb-muted", role: "status" });
  let pressed = false;
  const stop = stopButton(press, "Stop the sweep");
  el.append(h("section", { class: "opnb-row opnb-sweep", "aria-label": "Sweep" }, stop, track, text, note));

  function press() {
    pressed = true;
    // It is sent again until it is answered. The note tells of a kernel that never will.
    link.requestUntilAnswered("stop").catch(() => {});
    show();
  }

  function show() {
    const { connection, progress } = link.state;
    const asked = pressed ? "STOP is on its way…" : "";
    note.textContent = TROUBLE[connection] ?? (progress?.stopping ? "Stopping…" : asked);
    stop.disabled = connection === "gone";
    if (!progress) return;
    const { total, ok, failed, ended } = progress;
    good.style.width = `${(100 * ok) / total}%`;
    bad.style.width = `${(100 * failed) / total}%`;
    Object.assign(track, { ariaValueMax: total, ariaValueNow: ended });
    text.textContent = progress.text;
  }

  link.watch("progress", show);
  link.watch("connection", show);
}
