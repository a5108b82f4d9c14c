// The capture tool: freeze the frame, drag a box with a loupe, name it.

import { button, div, h, textButton } from "../../front/dom.js";
import { input } from "./dialog.js";
import { decode, place } from "./stage.js";

/** @typedef {[number, number]} Point */

const LOUPE_PIXELS = 17;
const LOUPE_ZOOM = 7;
/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {Shell} shell */
export function captureTool(shell) {
  const { link, stage } = shell;
  /** Two opposite corners of the box; both pixels are inside it.
   * @type {[Point, Point] | null}
   */
  let corners = null;
  let dragging = false;
  /** Whether the frozen frame is the first of a clip. */
  let ofClip = false;

  const marquee = div("opnb-marquee");
  const loupeCanvas = h("canvas", { width: LOUPE_PIXELS * LOUPE_ZOOM, height: LOUPE_PIXELS * LOUPE_ZOOM });
  const readout = h("span");
  const loupe = h("div", { class: "opnb-loupe", "aria-hidden": "true" }, loupeCanvas, readout);
  const label = "Capture area. Arrow keys move the box, Shift and arrows resize it, Enter names it.";
  const pad = h(
    "div",
    { class: "opnb-layer opnb-pad", tabindex: 0, role: "application", "aria-label": label },
    marquee,
  );
  const name = input({
    "aria-label": "Sprite name",
    placeholder: "Name it, such as tree",
    required: true,
    spellcheck: "false",
  });
  const save = h("button", { class: "opnb-button opnb-primary" }, "Save sprite");
  const advice = h("span", { class: "opnb-hint", role: "status" });
  const cancel = button("Cancel", () => stage.showLive());
  const clip = textButton("Record a clip", "record", () => recordClip().catch(link.report), {
    title: "For something animated: record a few seconds of it, then box it in the first frame",
  });
  const form = h("form", { class: "opnb-row opnb-toolbar", hidden: true }, advice, name, save, clip, cancel);
  const toggle = textButton(
    "Capture",
    "capture",
    () => (stage.stillOwner === "capture" ? stage.showLive() : freeze().catch(link.report)),
    { title: "Freeze the frame and cut a sprite out of it" },
  );

  /** @returns {import("./stage.js").Box | null} */
  function box() {
    if (!corners) return null;
    const [[x1, y1], [x2, y2]] = corners;
    return [Math.min(x1, x2), Math.min(y1, y2), Math.abs(x2 - x1) + 1, Math.abs(y2 - y1) + 1];
  }

  function show() {
    const chosen = box();
    marquee.hidden = !chosen;
    name.hidden = save.hidden = !chosen || dragging;
    clip.hidden = Boolean(chosen) || ofClip;
    if (chosen) place(marquee, chosen);
    advice.className = "opnb-hint";
    advice.textContent = chosen
      ? `${chosen[2]} × ${chosen[3]} at (${chosen[0]}, ${chosen[1]})`
      : `${ofClip ? "The clip's first frame" : "Frozen"}. Drag a box round the thing to find.`;
    const known = link.state.map?.entries.some(
      (/** @type {{ label: string }} */ { label }) => label === name.value.trim(),
    );
    if (chosen && known) advice.append(": adds a look to that sprite");
  }

  /** @param {Point} point */
  function magnify([x, y]) {
    const context = /** @type {CanvasRenderingContext2D} */ (loupeCanvas.getContext("2d"));
    const half = (LOUPE_PIXELS - 1) / 2;
    const [left, top, w, h] = ((dragging || pad.matches(":focus-visible")) && box()) || [x, y, 1, 1];
    context.reset();
    context.imageSmoothingEnabled = false;
    context.setTransform(LOUPE_ZOOM, 0, 0, LOUPE_ZOOM, (half - x) * LOUPE_ZOOM, (half - y) * LOUPE_ZOOM);
    context.drawImage(stage.stillCanvas, 0, 0);
    for (const [color, width] of /** @type {const} */ ([
      ["#000", 3],
      ["#fff", 1],
    ])) {
      Object.assign(context, { strokeStyle: color, lineWidth: width / LOUPE_ZOOM });
      context.strokeRect(left, top, w, h);
    }
    readout.textContent = `${x}, ${y}`;
    loupe.hidden = false;
    loupe.style.translate = `${x > stage.size[0] * 0.7 ? "calc(-100% - 24px)" : "24px"} ${y > stage.size[1] / 2 ? "calc(-100% - 24px)" : "24px"}`;
    place(loupe, [x, y]);
  }

  async function freeze() {
    const { buffers } = await link.requestBytes("capture.freeze", { review: link.state.reviewing });
    await showFrozen(buffers[0], false);
  }

  async function recordClip() {
    stage.showLive();
    for (const each of [name, save, clip, cancel]) each.hidden = true;
    Object.assign(advice, { className: "opnb-hint", textContent: "Recording for 4 s. Make the thing move." });
    form.hidden = false;
    toggle.disabled = true;
    try {
      await showFrozen((await link.requestBytes("capture.clip")).buffers[0], true);
    } finally {
      form.hidden = stage.stillOwner !== "capture";
      toggle.disabled = cancel.hidden = false;
    }
  }

  /** @param {Parameters<typeof decode>[0]} png @param {boolean} firstOfClip */
  async function showFrozen(png, firstOfClip) {
    ofClip = firstOfClip;
    stage.showStill("capture", await decode(png), [pad, loupe], () => {
      form.hidden = true;
      toggle.ariaPressed = "false";
      link.send("capture.end");
    });
    corners = null;
    name.value = "";
    loupe.hidden = true;
    form.hidden = false;
    toggle.ariaPressed = "true";
    show();
    pad.focus({ preventScroll: true });
  }

  function askName() {
    loupe.hidden = true;
    show();
    if (corners) name.focus();
  }

  pad.onpointerdown = (event) => {
    if (event.button !== 0) return;
    pad.setPointerCapture(event.pointerId);
    corners = [stage.pointOf(event), stage.pointOf(event)];
    dragging = true;
  };
  pad.onpointermove = (event) => {
    if (dragging && corners) {
      corners[1] = stage.pointOf(event);
      show();
    }
    magnify(stage.pointOf(event));
  };
  pad.onpointerup = pad.onpointercancel = () => {
    if (!dragging) return;
    dragging = false;
    if (box()?.slice(2).includes(1)) corners = null;
    askName();
  };
  pad.onpointerleave = () => {
    loupe.hidden = true;
  };
  pad.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (event.key === "Escape") return stage.showLive();
    if (event.key !== "Enter" && !arrow) return;
    event.preventDefault();
    if (!arrow) return askName();
    const [x, y] = stage.size.map((length) => length >> 1);
    const stride = event.repeat ? 4 : 1;
    corners ??= [
      [x, y],
      [Math.min(x + 31, 2 * x - 1), Math.min(y + 31, 2 * y - 1)],
    ];
    const moved = corners.map((corner, index) =>
      index || !event.shiftKey ? corner.map((at, axis) => at + arrow[axis] * stride) : corner,
    );
    if (moved.every((corner) => corner.every((at, axis) => at >= 0 && at < stage.size[axis])))
      corners = /** @type {[Point, Point]} */ (moved);
    show();
    magnify(corners[event.shiftKey ? 1 : 0]);
  };

  name.oninput = show;
  form.onkeydown = ({ key }) => void (key === "Escape" && stage.showLive());
  form.onsubmit = async (event) => {
    event.preventDefault();
    save.disabled = true;
    if (ofClip) advice.textContent = "Following it through the clip…";
    try {
      await link.request("capture.save", { box: box(), label: name.value.trim(), clip: ofClip });
      stage.showLive();
      shell.showPanel("Map");
      toggle.focus({ preventScroll: true });
    } catch (error) {
      Object.assign(advice, { className: "opnb-problem", textContent: /** @type {Error} */ (error).message });
    }
    save.disabled = false;
  };

  shell.tools.append(toggle);
  shell.below.append(form);
}
