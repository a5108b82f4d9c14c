// The History panel: recent runs, a badge for those not yet seen, and any run's trace.

import { button, div, h, hidden, setChildren, span, textButton } from "../../front/dom.js";
import { repairCard } from "./repairs.js";
import { drawRow, duration, emptyNote } from "./trace-rows.js";

const RELOAD_MS = 1500;

/** @param {Shell} shell */
export function history(shell) {
  const { link } = shell;
  const list = div("opnb-list");
  const more = button("Show older runs", () => link.send("history.more"), { kind: "opnb-quiet opnb-more" });
  const seen = textButton("Mark all as seen", "check", () => link.send("history.seen"));
  const bar = div("opnb-row opnb-toolbar", seen);
  const index = div("opnb-stack", list, bar);
  const opened = h("div", { class: "opnb-stack", role: "region", "aria-label": "Past run", hidden: true });
  const badge = hidden(span("opnb-badge"));

  const scheduled = button("Scheduled runs", () => shell.showPanel("History"), {
    icon: "clock",
    text: "Scheduled",
    kind: "opnb-quiet opnb-scheduled",
    title: "It runs on a screen of its own. STOP ends it too.",
  });
  scheduled.hidden = true;

  /** @param {any} run */
  async function open({ id, name, when, kind }) {
    const steps = div("opnb-list");
    if (!(await load(id, steps))) return;
    const card = kind === "repair" && (await repairCard(shell, id));
    if (card) steps.replaceChildren(card);
    const back = button("All runs", () => show(false), { icon: "back" });
    setChildren(
      opened,
      div("opnb-row opnb-toolbar", back, h("b", { class: "opnb-what" }, name), span("opnb-time", when)),
      steps,
    );
    show(true);
    back.focus({ preventScroll: true });
  }

  /** Draw a run's rows, and again from time to time until it has ended. @param {string} id @param {HTMLElement} steps */
  async function load(id, steps) {
    const began = performance.now();
    /** @type {import("./trace-rows.js").Row[] | undefined} */
    const rows = await shell.ask("history.open", { id });
    if (!rows) return false;
    const drawn = /** @type {HTMLElement[]} */ ([...steps.children]);
    for (const extra of drawn.slice(rows.length)) extra.remove();
    steps.append(...rows.map((row, index) => drawRow(shell, row, drawn[index])).slice(drawn.length));
    // A long trace is slow to read, and the run needs the kernel more.
    const delay = Math.max(RELOAD_MS, 5 * (performance.now() - began));
    const again = () => steps.isConnected && !opened.hidden && !link.signal.aborted && load(id, steps);
    if (rows.at(-1)?.kind !== "end") setTimeout(again, delay);
    return true;
  }

  /** @param {boolean} one */
  function show(one) {
    opened.hidden = !one;
    index.hidden = one;
  }

  /** @param {any} run */
  const row = (run) =>
    h(
      "div",
      { class: `opnb-item opnb-task ${run.seen ? "" : "opnb-unseen"}`, "data-outcome": run.status },
      h("button", { type: "button", "aria-label": `Open ${run.name}`, onclick: () => open(run) }),
      span(
        "opnb-what",
        h("b", {}, run.name),
        h("small", {}, span("opnb-outcome", run.status), ` · ${run.when} · ${run.how}`),
      ),
      run.cancellable
        ? button("Cancel", () => link.send("history.cancel", { id: run.id }))
        : run.seconds > 0 && span("opnb-time", duration(run.seconds)),
    );

  link.watch("history", (state) => {
    const { runs = [], going = [], unseen = 0, older, problem } = state ?? {};
    const empty = problem
      ? emptyNote("warning", "The history cannot be read", problem)
      : emptyNote("clock", "No runs yet", "Every run is kept here, with its trace.");
    setChildren(list, ...runs.map(row), older && more, !runs.length && empty);
    badge.textContent = unseen > 99 ? "99+" : unseen;
    badge.title = `${unseen} unseen`;
    badge.hidden = bar.hidden = !unseen;
    scheduled.hidden = !going.length;
    scheduled.children[1].textContent = `Running on schedule: ${going.join(", ")}`;
  });
  link.on("panel.shown", () => show(false));
  shell.footer.prepend(scheduled);
  shell.addPanel("History", div("opnb-panel", index, opened)).append(badge);
}
