// The Trace panel: what the bot did, with pause and single step for the run in progress.

import { button, h, icon, setChildren } from "../../front/dom.js";

/**
 * @typedef {object} Row
 * @property {number} id
 * @property {"run" | "step" | "input" | "notice" | "end"} kind
 * @property {string} title
 * @property {string} text
 * @property {number} count
 * @property {number | null} seconds
 * @property {string | null} error
 * @property {string | null} run
 * @property {number | null} number The latest step that the row stands for.
 * @property {boolean} active
 */

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(Math.round(seconds) / 60)} min ${Math.round(seconds) % 60} s`;
}

/** @param {import("./shell.js").Shell} shell */
export function trace(shell) {
  const { link } = shell;
  const empty = h(
    "p",
    { class: "opnb-empty" },
    icon("play"),
    h("b", {}, "No steps yet"),
    "Run a macro, and each step appears here.",
  );
  const list = h(
    "div",
    { class: "opnb-list", role: "log", "aria-live": "off", "aria-label": "Steps" },
    empty,
  );
  /** @type {Map<number, HTMLElement>} */
  const drawn = new Map();
  let following = true;
  const follow = () => following && list.scrollTo(0, list.scrollHeight);

  /** @param {Row} row */
  function draw({ id, kind, title, text, count, seconds, error, run, number, active }) {
    // The two children stay while the row changes, so that neither a click nor the focus is lost.
    const element =
      drawn.get(id) ?? list.appendChild(h("div", {}, h("button", { type: "button" }), h("div")));
    const [opener, content] = /** @type {HTMLElement[]} */ ([...element.children]);
    drawn.set(id, element);
    element.className = `opnb-item opnb-${kind}-row`;
    element.ariaCurrent = active ? "step" : null;
    element.dataset.outcome = kind === "end" ? title : "";
    element.title = `${title} ${text}`;
    opener.hidden = number === null;
    opener.ariaLabel = `Look back at step ${number}`;
    opener.onclick = () => link.announce("review.open", { run, number });
    setChildren(
      content,
      kind === "run" && icon("play"),
      kind === "notice" && icon("info"),
      h("span", { class: "opnb-what" }, kind !== "notice" && h("b", {}, title), " ", text),
      count > 1 && h("span", { class: "opnb-count" }, `×${count.toLocaleString()}`),
      seconds !== null &&
        h("span", { class: "opnb-time", title: count > 1 && "The mean" }, duration(seconds)),
      error && h("span", { class: "opnb-error" }, error),
    );
  }

  link.on("trace.rows", ({ rows, ids, notice }) => {
    if (notice) shell.toast(notice.text, notice.kind);
    // When all rows come, as on joining, they are drawn afresh and so in order.
    const kept = new Set(rows.length > 1 && rows.length === ids.length ? [] : ids);
    for (const [id, element] of drawn) if (!kept.has(id) && drawn.delete(id)) element.remove();
    rows.forEach(draw);
    empty.hidden = drawn.size > 0;
    follow();
  });
  const resizes = new ResizeObserver(follow);
  resizes.observe(list);
  link.signal.addEventListener("abort", () => resizes.disconnect());
  list.onscroll = () => {
    following = list.scrollHeight - list.scrollTop - list.clientHeight < 24;
  };

  const name = h("b", { class: "opnb-what" });
  const pause = button("Pause", () => link.send("drive.pause", { paused: true }), {
    icon: "pause",
    text: "Pause",
  });
  const carryOn = button("Continue", () => link.send("drive.pause", { paused: false }), {
    icon: "play",
    text: "Continue",
  });
  const step = button("Step", () => link.send("drive.step"), {
    icon: "step",
    text: "Step",
    title: "Do one step, then pause",
  });
  const controls = h("div", { class: "opnb-row opnb-toolbar", hidden: true }, name, pause, carryOn, step);
  let running = "";
  link.watch("drive", ({ run }) => {
    const focused = document.activeElement === pause || document.activeElement === carryOn;
    if (run && run.id !== running && link.state.map) shell.showPanel("Trace");
    running = run?.id ?? running;
    controls.hidden = !run;
    name.textContent = run?.name ?? "";
    pause.hidden = Boolean(run?.paused);
    carryOn.hidden = !run?.paused;
    if (focused) (run?.paused ? carryOn : pause).focus();
  });
  shell.addPanel("Trace", h("div", { class: "opnb-stack" }, list, controls));
}
