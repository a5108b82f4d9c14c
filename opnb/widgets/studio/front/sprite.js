// Tuning a sprite: its scores on either side of the threshold, and its mask.

import { button, framePoint, h } from "../../front/dom.js";
import { middle, pixel } from "./boxes.js";
import { ARROWS, crop, div, field, input, muted, part, pressed, row } from "./parts.js";

/** @import { Session } from "./session.js" */
/** @import { Candidate, Look, Point } from "./types" */

/** @param {Session} session */
export function scorePanel(session) {
  /** @param {Candidate} candidate */
  const kind = ({ found, mark }) => `${found ? "st-found" : ""} st-mark-${mark}`;
  const plot = part(
    session,
    "st-stack",
    () => session.detail?.scores,
    ({ threshold, margin, candidates }) => {
      const said = h("output", {}, `Threshold ${threshold}`);
      const oninput = () => said.replaceChildren(`Threshold ${slider.value}`);
      const options = { type: "range", max: 1, step: 0.01, value: threshold, oninput };
      const slider = input("Threshold", options, (value) =>
        session.edit("threshold", { value: Number(value) }),
      );
      const worst = Math.min(...candidates.filter(({ found }) => found).map(({ score }) => score));
      const gap = margin && h("s", { style: `right:${100 - worst * 100}%;width:${margin * 100}%` });
      const dots = candidates.map((each, index) =>
        h("i", { class: kind(each), style: `left:${each.score * 100}%;top:${25 + ((index * 31) % 50)}%` }),
      );
      const safe = margin !== null && margin >= 0.1;
      const verdict = margin === null ? "No match" : `Margin ${margin.toFixed(2)}`;
      return [
        div("opnb-row st-title", h("b", {}, "Scores"), div(safe ? "st-safe" : "st-tight", verdict)),
        div("st-plot", gap || null, ...dots, slider),
        div("opnb-row st-title opnb-muted", "0", said, "1"),
      ];
    },
  );
  const chips = part(
    session,
    "st-chips",
    () => session.detail?.scores && { ...session.detail.scores, chosen: session.candidate },
    ({ candidates, chosen }) =>
      candidates.map((each) => {
        const [picked, score] = [middle(each.box), each.score.toFixed(2)];
        const onclick = () => {
          session.set({ picked, tool: null });
          session.link.announce("reveal", picked);
        };
        const name = `${each.found ? "Match" : "Miss"} at ${each.box.slice(0, 2).join(", ")}, scoring ${score}`;
        const options = {
          class: `opnb-button ${kind(each)}`,
          "aria-label": name,
          title: each.why ?? name,
          onclick,
        };
        return pressed(
          h("button", options, div("st-thumb", crop(session, each.box)), score),
          each === chosen,
        );
      }),
  );
  const verdicts = part(
    session,
    "opnb-row st-verdicts",
    () => session.detail?.scores && [session.candidate],
    ([chosen]) => {
      const { box, mark } = chosen ?? {};
      const marks = [true, false].map((right) => {
        const text = right ? "Right" : "Wrong";
        const el = button(text, () => session.edit("mark", { box, right }), {
          icon: right ? "check" : "close",
          text,
        });
        return pressed(el, mark === right);
      });
      const title = "Drop from the mask whatever differs in the chosen match";
      const refine = button("Refine", () => session.edit("refine", { box, look: session.look }), { title });
      return [...marks, refine].map((el) => Object.assign(el, { disabled: !chosen }));
    },
  );
  const why = part(
    session,
    "opnb-muted",
    () => session.candidate?.why,
    (text) => [`This one ${text}.`],
  );
  const el = div("st-panel", plot, chips, why, verdicts, allowances(session));
  el.onpointerdown = () => session.freeze();
  /** @type {Element | null} */
  let revealed;
  session.on(() => {
    const chosen = /** @type {HTMLElement | null} */ (chips.querySelector("[aria-pressed=true]"));
    if (chosen && chosen !== revealed) chips.scrollTop = chosen.offsetTop - chosen.offsetHeight;
    revealed = chosen;
    el.hidden = plot.hidden;
  });
  return el;
}

/** Each allowance's name, caption, explanation, and its values when switched on and off.
 * @type {[string, string, string, unknown, unknown][]}
 */
const ALLOWANCES = [
  ["mirror", "Mirrored", "Also facing the other way", true, false],
  ["rotation", "Turned", "Also turned by any angle", true, false],
  ["scale", "Resized", "Also larger or smaller", [0.5, 2], null],
  ["recolor", "Recoloured", "Also in other colours, as in a dark theme", true, false],
  ["cover", "Covered", "Also with a part hidden", 0.25, 0],
  ["deform", "Animated", "Also in a posture near one of its looks", true, false],
];

/** @param {Session} session */
function allowances(session) {
  /** @param {string} name @param {unknown} value */
  const set = (name, value) => session.edit("allow", { name, value });
  return part(
    session,
    "st-panel",
    () => session.detail?.scores?.allowed,
    (allowed) => {
      const toggles = ALLOWANCES.map(([name, text, title, on, off]) =>
        pressed(
          button(text, () => set(name, name in allowed ? off : on), { title }),
          name in allowed,
        ),
      );
      const { scale, cover } = allowed;
      const sizes = scale?.map((value, end) =>
        input(
          end ? "Largest size" : "Smallest size",
          { type: "number", min: 0.125, max: 8, step: "any", required: true, value },
          (typed) =>
            set(
              "scale",
              scale.map((old, at) => (at === end ? Number(typed) : old)),
            ),
        ),
      );
      const percent = {
        type: "number",
        min: 1,
        max: 70,
        required: true,
        value: Math.round((cover ?? 0) * 100),
      };
      const hidden = input("Percent hidden", percent, (typed) => set("cover", Number(typed) / 100));
      return [
        h("b", {}, "Also match"),
        div("opnb-row st-wrap", ...toggles),
        sizes ? field("Size", sizes[0], muted("to"), sizes[1], muted("×")) : null,
        cover ? field("Hidden", hidden, muted("%")) : null,
      ];
    },
  );
}

/** @param {Session} session */
export function maskPanel(session) {
  const brush = { keep: false, radius: 2 };
  return part(
    session,
    "st-panel",
    () => session.detail?.looks && { looks: session.detail.looks, chosen: session.look },
    ({ looks, chosen }) => {
      const look = Math.min(chosen, looks.length - 1);
      const tabs = looks.map((_, look) =>
        pressed(
          button(`Look ${look + 1}`, () => session.set({ look }), { text: `${look + 1}` }),
          look === chosen,
        ),
      );
      const tool = { edit: "add_look", hint: "Drag a box round another look of this sprite." };
      const add = button("Add a look", () => session.set({ tool }), {
        icon: "plus",
        text: "Look",
        kind: "opnb-quiet",
      });
      const drop = () => session.edit("remove_look", { look }).then(() => session.set({ look: 0 }));
      const several = looks.length > 1 ? [...tabs, button("Remove this look", drop, { icon: "trash" })] : [];
      const modes = [false, true].map((keep) => {
        const choose = () => {
          brush.keep = keep;
          for (const mode of modes) pressed(mode, mode === modes[Number(keep)]);
        };
        return pressed(button(keep ? "Keep" : "Erase", choose), keep === brush.keep);
      });
      const size = input("Brush size", { type: "range", min: 1, max: 12, value: brush.radius }, (value) => {
        brush.radius = Number(value);
      });
      return [
        div("opnb-row st-title st-wrap", h("b", {}, "Mask"), ...several, add),
        div(
          "st-easel",
          easel(looks[look], brush, (points) => session.edit("brush", { ...brush, points, look })),
        ),
        row(...modes, size),
      ];
    },
  );
}

/**
 * One look, enlarged and faint where it is masked out, to be painted on.
 * @param {Look} look @param {{ keep: boolean, radius: number }} brush @param {(stroke: Point[]) => void} done
 */
function easel(look, brush, done) {
  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": "Mask" });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [art, mask] = [look.art, look.mask].map((src) => h("img", { src }));
  /** @type {Point[]} */
  let stroke = [];
  /** @type {Point} */
  let cursor = [0, 0];
  /** @returns {Point} */
  const size = () => [art.width, art.height];

  /** @param {Point[]} path */
  function draw(path) {
    const times = Math.ceil(400 / Math.max(...size()));
    [canvas.width, canvas.height] = size().map((side) => side * times);
    pen.scale(times, times);
    Object.assign(pen, { imageSmoothingEnabled: false, lineCap: "round", lineJoin: "round" }).drawImage(
      mask,
      0,
      0,
    );
    Object.assign(pen, { globalCompositeOperation: "source-in" }).drawImage(art, 0, 0);
    Object.assign(pen, { globalCompositeOperation: "destination-over", globalAlpha: 0.2 }).drawImage(
      art,
      0,
      0,
    );
    Object.assign(pen, { globalCompositeOperation: "source-over", globalAlpha: 0.6 });
    Object.assign(pen, { strokeStyle: brush.keep ? "#2bd46b" : "#ff4d6a", lineWidth: brush.radius * 2 - 1 });
    for (const [x, y] of path) pen.lineTo(x + 0.5, y + 0.5);
    if (path.length === 1) pen.lineTo(path[0][0] + 0.51, path[0][1] + 0.5);
    pen.stroke();
  }

  Promise.all([art.decode(), mask.decode()]).then(() => draw([]));
  canvas.onpointerdown = canvas.onpointermove = (event) => {
    cursor = framePoint(event, canvas, size());
    const begins = event.type === "pointerdown" && !event.button;
    if (begins) canvas.setPointerCapture(event.pointerId);
    if (begins || (stroke.length && String(stroke.at(-1)) !== String(cursor))) stroke.push(cursor);
    draw(stroke.length ? stroke : [cursor]);
  };
  canvas.onpointerup = canvas.onpointercancel = ({ type }) => {
    if (stroke.length && type === "pointerup") done(stroke);
    stroke = [];
  };
  canvas.onpointerleave = () => draw(stroke);
  canvas.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (event.key === "Enter") done([cursor]);
    if (!arrow) return;
    event.preventDefault();
    cursor = pixel([cursor[0] + arrow[0], cursor[1] + arrow[1]], size());
    draw([cursor]);
  };
  return canvas;
}
