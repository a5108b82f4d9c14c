// Looking back: the frame and matches behind one step, and a slider through its run.

import { button, h, icon } from "../../front/dom.js";
import { decode, drawOutlines, place } from "./stage.js";
import { duration } from "./trace-rows.js";

/** @typedef {{ run: string, number: number }} Place */

/** @param {import("./shell.js").Shell} shell */
export function review(shell) {
  const { link, stage } = shell;
  /** @type {Place | null} Only the newest is fetched, however fast the slider moves. */
  let wanted = null;
  let fetching = false;

  const slider = h("input", { type: "range", min: 1, "aria-label": "Step of the run" });
  const position = h("span", { class: "opnb-time" });
  const go = (/** @type {number} */ by) => {
    slider.stepUp(by);
    if (wanted) open({ run: wanted.run, number: slider.valueAsNumber });
  };
  const bar = h(
    "div",
    { class: "opnb-row opnb-toolbar", hidden: true },
    button("Previous step", () => go(-1), { icon: "previous" }),
    slider,
    button("Next step", () => go(1), { icon: "next" }),
    position,
    button("Open in Studio", () => link.announce("studio.open"), { icon: "edit" }),
    button("Back to live", () => stage.release(), { kind: "opnb-primary" }),
  );
  slider.oninput = () => go(0);
  bar.onkeydown = ({ key }) => void (key === "Escape" && stage.release());

  function end() {
    wanted = null;
    link.state.reviewing = null;
    bar.hidden = true;
  }

  /** @param {Place} asked */
  async function show(asked) {
    const { value: step, buffers } = await link.requestBytes("review.step", asked);
    const image = buffers.length ? await decode(buffers[0]) : null;
    if (!wanted) return;
    const caption = h(
      "div",
      { class: "opnb-caption" },
      h("span", { class: "opnb-past" }, `Step ${step.number}`),
      h("b", {}, step.action),
      ` ${step.target} · ${duration(step.seconds)}`,
      step.error && " · failed",
    );
    const layers = image
      ? [h("div", { class: "opnb-layer opnb-overlay" }, ...drawOutlines(step.matches)), caption]
      : [
          h("p", { class: "opnb-layer opnb-empty" }, icon("info"), "No frame was kept for this step."),
          caption,
        ];
    if (image && step.point)
      layers.push(place(h("div", { class: "opnb-cursor opnb-still" }, icon("pointer")), step.point));
    stage.hold("review", image, layers, end);
    link.state.reviewing = { run: asked.run, number: step.number };
    slider.max = step.last;
    if (wanted === asked) slider.value = step.number;
    position.textContent = `${step.number} / ${step.last}`;
    bar.hidden = false;
  }

  /** @param {Place} asked */
  async function open(asked) {
    wanted = asked;
    if (fetching) return;
    fetching = true;
    await show(asked).catch((error) => shell.toast(error.message, "warning"));
    fetching = false;
    if (wanted && wanted !== asked) open(wanted);
  }

  link.on("review.open", open);
  link.on("drive.resumed", () => {
    if (stage.heldBy === "review") stage.release();
    wanted = null;
  });
  shell.below.append(bar);
}
