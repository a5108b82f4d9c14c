// The Trace panel: what the bot did, with pause and single step for the run in progress.

import { button, h } from "../../front/dom.js";
import { drawRow, emptyNote } from "./trace-rows.js";

/** @param {import("./shell.js").Shell} shell */
export function trace(shell) {
  const { link } = shell;
  const empty = emptyNote("play", "No steps yet", "Run a macro or ask an agent, and each step appears here.");
  const list = h(
    "div",
    { class: "opnb-list", role: "log", "aria-live": "off", "aria-label": "Steps" },
    empty,
  );
  /** @type {Map<number, HTMLElement>} */
  const drawn = new Map();
  let following = true;
  let followedAt = "";
  const shape = () => `${list.scrollHeight} ${list.clientHeight}`;
  const follow = () => {
    followedAt = shape();
    if (following) list.scrollTo(0, list.scrollHeight);
  };

  const markResumable = () => {
    const endings = [...list.querySelectorAll(`.opnb-end-row[data-run="${link.state.drive?.resumable}"]`)];
    list.querySelector("[data-resumable]")?.removeAttribute("data-resumable");
    endings.at(-1)?.toggleAttribute("data-resumable", true);
  };

  link.on("trace.rows", ({ rows, ids, notice }) => {
    if (notice) shell.toast(notice.text, notice.kind);
    // When all rows come, as on joining, they are drawn afresh and so in order.
    const kept = new Set(rows.length > 1 && rows.length === ids.length ? [] : ids);
    for (const [id, element] of drawn) if (!kept.has(id) && drawn.delete(id)) element.remove();
    for (const row of rows) {
      const element = drawRow(shell, row, drawn.get(row.id));
      if (!drawn.has(row.id)) drawn.set(row.id, list.appendChild(element));
    }
    empty.hidden = drawn.size > 0;
    markResumable();
    follow();
  });
  link.on("trace.follow", () => {
    following = true;
    shell.showPanel("Trace");
    follow();
  });
  const resizes = new ResizeObserver(follow);
  resizes.observe(list);
  link.signal.addEventListener("abort", () => resizes.disconnect());
  list.onscroll = () => {
    // A change of layout scrolls the list too, and that is not the reader looking back.
    if (shape() !== followedAt) follow();
    else following = list.scrollHeight - list.scrollTop - list.clientHeight < 24;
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
  link.watch("drive", ({ run, agent }) => {
    const focused = document.activeElement === pause || document.activeElement === carryOn;
    if (run && !agent && run.id !== running && link.state.map) shell.showPanel("Trace");
    running = run?.id ?? running;
    controls.hidden = !run || agent;
    list.classList.toggle("opnb-working", agent);
    markResumable();
    name.textContent = run?.name ?? "";
    pause.hidden = Boolean(run?.paused);
    carryOn.hidden = !run?.paused;
    if (focused) (run?.paused ? carryOn : pause).focus();
  });
  shell.addPanel("Trace", h("div", { class: "opnb-stack" }, list, controls));
}
