// Drawing a trace's rows, for the run in progress and for one from the history.

import { button, div, h, icon, setChildren, span } from "../../front/dom.js";
import { decode } from "./stage.js";

/**
 * @typedef {object} Row
 * @property {number} id
 * @property {string} kind
 * @property {string} title
 * @property {string} text
 * @property {string} [html] A model's words, made safe by `markdown.py`.
 * @property {string | null} image
 * @property {number} count
 * @property {number | null} seconds
 * @property {string | null} error
 * @property {string | null} run
 * @property {number | null} number The latest step that the row stands for.
 * @property {boolean} active
 * @property {boolean} nested
 */

/** Its button shows only while `trace.js` marks the row as resumable. */
const RESUME = /** @type {const} */ ({
  icon: "play",
  text: "Resume",
  kind: "opnb-resume",
  title: "Carry on from the step where it ended, with the map as it is now",
});

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(Math.round(seconds) / 60)} min ${Math.round(seconds) % 60} s`;
}

/** @param {Parameters<typeof icon>[0]} name @param {string} title @param {string} text */
export const emptyNote = (name, title, text) =>
  h("p", { class: "opnb-empty" }, icon(name), h("b", {}, title), text);

/**
 * The two children stay while the row changes, so that neither a click nor the focus is lost.
 * @param {Shell} shell
 * @param {Row} row
 * @param {HTMLElement} element
 */
export function drawRow(shell, row, element = h("div", {}, h("button", { type: "button" }), h("div"))) {
  const { kind, title, text, html, count, seconds, error, run, number } = row;
  const [opener, content] = /** @type {HTMLElement[]} */ ([...element.children]);
  const { link } = shell;
  element.className = `opnb-item opnb-${kind}-row${row.nested ? " opnb-nested" : ""}`;
  element.dataset.run = run ?? "";
  element.ariaCurrent = row.active ? "step" : null;
  element.dataset.outcome = kind === "end" ? title : "";
  opener.hidden = number === null && kind !== "thinking";
  opener.ariaLabel = kind === "thinking" ? "Thinking" : `Look back at step ${number}`;
  opener.onclick = () => {
    if (kind === "thinking") opener.ariaExpanded = String(opener.ariaExpanded !== "true");
    else link.announce("review.open", { run, number });
  };
  // An error lies over the opener, so that its text can be copied.
  const openUnlessSelecting = () => !opener.hidden && getSelection()?.isCollapsed && opener.click();
  const resume = () => shell.ask("controls.resume_run", { run });
  if (html !== undefined) {
    setChildren(content, Object.assign(div("opnb-prose"), { innerHTML: html }));
  } else if (kind === "prompt" || kind === "steer") {
    setChildren(
      content,
      kind === "prompt" &&
        button("Save as a task", () => link.announce("task.new", { prompt: text, run }), { icon: "save" }),
      kind === "prompt" && button("Edit and retry", () => link.announce("chat.edit"), { icon: "edit" }),
      span("opnb-bubble", text),
    );
  } else {
    element.title = `${title} ${text}`;
    setChildren(
      content,
      kind === "run" && icon("play"),
      kind === "notice" && icon("info"),
      span("opnb-what", kind !== "notice" && h("b", {}, title), " ", text),
      count > 1 && span("opnb-count", `×${count.toLocaleString()}`),
      seconds !== null &&
        h("span", { class: "opnb-time", title: count > 1 && "The mean" }, duration(seconds)),
      kind === "end" && run && button("Resume the run", resume, RESUME),
      error && h("span", { class: "opnb-error", onclick: openUnlessSelecting }, error),
      row.image && (content.querySelector(".opnb-shot") ?? screenshot(shell, row)),
    );
  }
  return element;
}

/**
 * A small picture, fetched once it is in sight, which a click shows in place of the feed.
 * @param {Shell} shell
 * @param {Row} row
 */
function screenshot({ link, stage }, { image, run, number }) {
  const canvas = h("canvas", { width: 320, height: 180 });
  const shot = div("opnb-shot");
  const fetchPicture = async (/** @type {boolean} */ small) => {
    const { buffers } = await link.requestBytes(run ? "history.image" : "trace.image", {
      image,
      run,
      number,
      small,
    });
    return decode(buffers[0]);
  };
  const gone = () =>
    setChildren(shot, h("small", { class: "opnb-muted" }, "The screenshot is no longer kept."));
  const enlarge = (/** @type {ImageBitmap} */ picture) => {
    const back = button("Back to live", () => stage.showLive(), { kind: "opnb-primary" });
    const caption = div("opnb-caption opnb-row", "What the agent saw", back);
    stage.showStill("screenshot", picture, [caption], () => {});
    back.onkeydown = ({ key }) => void (key === "Escape" && stage.showLive());
    back.focus({ preventScroll: true });
  };
  const onclick = () =>
    run ? link.announce("review.open", { run, number }) : fetchPicture(false).then(enlarge, gone);
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    fetchPicture(true).then((picture) => {
      Object.assign(canvas, { width: picture.width, height: picture.height });
      canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(picture);
    }, gone);
  });
  observer.observe(shot);
  shot.append(h("button", { type: "button", "aria-label": "Screenshot", onclick }, canvas));
  return shot;
}
