// The Trace panel: what the bot did, with pause and single step for the run in progress.

import { div, focusedElement, h, hidden, textButton } from "../../front/dom.js";
import { drawRow, emptyNote } from "./trace-rows.js";

/** @param {Shell} shell */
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
    const endings = [...list.querySelectorAll(`.opnb-end-row[data-run="${link.state.controls?.resumable}"]`)];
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
  const pause = textButton("Pause", "pause", () => link.send("controls.pause", { paused: true }));
  const carryOn = textButton("Continue", "play", () => link.send("controls.pause", { paused: false }));
  const step = textButton("Step", "step", () => link.send("controls.step"), {
    title: "Do one step, then pause",
  });
  const toolbar = hidden(div("opnb-row opnb-toolbar", name, pause, carryOn, step));
  let running = "";
  link.watch("controls", ({ run, agent }) => {
    const focused = focusedElement() === pause || focusedElement() === carryOn;
    // The graph shows a run's progress too.
    const watching = shell.side.dataset.panel === "Scenes";
    if (run && !agent && run.id !== running && link.state.map && !watching) shell.showPanel("Trace");
    running = run?.id ?? running;
    toolbar.hidden = !run || agent;
    list.classList.toggle("opnb-working", agent);
    markResumable();
    name.textContent = run?.name ?? "";
    pause.hidden = Boolean(run?.paused);
    carryOn.hidden = !run?.paused;
    if (focused) (run?.paused ? carryOn : pause).focus();
  });
  shell.addPanel("Trace", div("opnb-stack", list, toolbar));
}
