// An agent's repairs: a card for each, with before and after, its Python, Accept and Undo.

import { codeBlock } from "../../front/code.js";
import { button, div, h, hidden, setChildren, span, textButton } from "../../front/dom.js";

/** @type {Record<string, string>} */
const STATUS = { kept: "Guarded until you accept it", accepted: "Accepted", undone: "Undone" };

/**
 * Null if the repair has been undone.
 * @param {Shell} shell
 * @param {string} id
 */
export async function repairCard(shell, id) {
  const repair = await shell.ask("repair.open", { id });
  if (!repair) return null;
  const actions = div("opnb-row");
  /** @param {boolean} accept */
  const answer = async (accept) => {
    const status = await shell.ask("repair.answer", { id, accept });
    if (status) show(status);
  };
  /** @param {string} status */
  const show = (status) =>
    setChildren(
      actions,
      h("small", { class: "opnb-what opnb-muted", role: "status" }, STATUS[status]),
      status !== "undone" && textButton("Undo", "undo", () => answer(false)),
      status === "kept" && button("Accept", () => answer(true), { kind: "opnb-primary" }),
    );
  show(repair.status);
  const pictures = Object.entries(repair.pictures).map(([name, src]) =>
    h("figure", {}, h("img", { src, alt: `The screen ${name.toLowerCase()}` }), h("figcaption", {}, name)),
  );
  return h(
    "article",
    { class: "opnb-repair", "aria-label": "Repair" },
    h("b", {}, repair.summary),
    h(
      "small",
      { class: "opnb-muted" },
      span("opnb-repair-step", repair.step),
      ` had failed · ${repair.when}`,
    ),
    pictures.length > 0 && div("opnb-before-after", ...pictures),
    codeBlock(repair.python, shell.model),
    actions,
  );
}

/**
 * The cards of the repairs that wait for the user, which are counted on `tab`.
 * @param {Shell} shell
 * @param {HTMLElement} tab
 */
export function waitingRepairs(shell, tab) {
  const cards = h("div");
  const badge = hidden(span("opnb-badge"));
  tab.append(badge);
  let latest = 0;
  shell.link.watch("repairs", async (/** @type {string[]} */ ids) => {
    const turn = ++latest;
    const drawn = await Promise.all(ids.map((id) => repairCard(shell, id)));
    if (turn !== latest) return;
    setChildren(cards, ...drawn);
    badge.textContent = String(ids.length);
    badge.title = "Repairs to accept or undo";
    badge.hidden = !ids.length;
  });
  return cards;
}
