// One step of a run in place of the feed: its frame and matches, and a slider through the run.

import { button, div, h, hidden, icon, span } from "../../front/dom.js";
import { decode, drawOutlines, place } from "./stage.js";
import { duration } from "./trace-rows.js";

/** @typedef {{ run: string, number: number }} Place */

/** @param {Shell} shell */
export function stepViewer(shell) {
  const { link, stage } = shell;
  /** @type {Place | null} Only the newest is fetched, however fast the slider moves. */
  let wanted = null;
  let fetching = false;

  const slider = h("input", { type: "range", min: 1, "aria-label": "Step of the run" });
  const position = span("opnb-time");
  const go = (/** @type {number} */ by) => {
    slider.stepUp(by);
    if (wanted) open({ run: wanted.run, number: slider.valueAsNumber });
  };
  const bar = hidden(
    div(
      "opnb-row opnb-toolbar",
      button("Previous step", () => go(-1), { icon: "previous" }),
      slider,
      button("Next step", () => go(1), { icon: "next" }),
      position,
      button("Open in Studio", () => link.announce("studio.open"), { icon: "edit" }),
      button("Back to live", () => stage.showLive(), { kind: "opnb-primary" }),
    ),
  );
  slider.oninput = () => go(0);
  bar.onkeydown = ({ key }) => void (key === "Escape" && stage.showLive());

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
    const caption = div(
      "opnb-caption",
      span("opnb-past", `Step ${step.number}`),
      h("b", {}, step.action),
      ` ${step.target} · ${duration(step.seconds)}`,
      step.error && " · failed",
    );
    const layers = image
      ? [div("opnb-layer opnb-overlay", ...drawOutlines(step.matches)), caption]
      : [
          h("p", { class: "opnb-layer opnb-empty" }, icon("info"), "No frame was kept for this step."),
          caption,
        ];
    if (image && step.point) layers.push(place(div("opnb-cursor opnb-still", icon("pointer")), step.point));
    stage.showStill("review", image, layers, end);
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
    await show(asked).catch(link.report);
    fetching = false;
    if (wanted && wanted !== asked) open(wanted);
  }

  link.on("review.open", open);
  link.on("controls.resumed", () => {
    if (stage.stillOwner === "review") stage.showLive();
    wanted = null;
  });
  shell.below.append(bar);
}
