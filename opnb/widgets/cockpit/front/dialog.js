// A form over the picture and the panels, which stays open until Python has accepted it.

import { button, div, focusedElement, h } from "../../front/dom.js";

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", { class: "opnb-field" }, h("span", {}, label), control);

/** @param {Record<string, unknown>} attributes */
export const input = (attributes) => h("input", { class: "opnb-input", ...attributes });

/** @param {string} label */
export function checkbox(label, checked = false) {
  const box = h("input", { type: "checkbox", checked });
  return { box, element: h("label", { class: "opnb-row" }, box, label) };
}

/**
 * @param {Shell} shell
 * @param {string} title
 * @param {import("../../front/dom.js").Child[]} content
 * @param {string} verb
 * @param {() => Promise<unknown>} accept
 */
export function dialog(shell, title, content, verb, accept) {
  const opener = /** @type {HTMLElement | null} */ (focusedElement());
  const problem = h("p", { class: "opnb-problem", role: "alert", hidden: true });
  const kind = verb === "Delete" ? "opnb-danger" : "";
  const ok = h("button", { class: `opnb-button opnb-primary ${kind}` }, verb);
  /** @param {boolean} inert The header is left alone, so that STOP still works. */
  const setInert = (inert) => {
    for (const part of shell.body.children) part.toggleAttribute("inert", inert);
  };
  const close = () => {
    cover.remove();
    setInert(false);
    opener?.focus({ preventScroll: true });
  };
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    ok.disabled = true;
    await accept().then(close, (error) => {
      Object.assign(problem, { hidden: false, textContent: error.message });
      cover.scrollTo(0, cover.scrollHeight);
    });
    ok.disabled = false;
  };
  const onkeydown = (/** @type {KeyboardEvent} */ { key }) => key === "Escape" && close();
  const form = h(
    "form",
    { class: "opnb-card", role: "dialog", "aria-label": title, onsubmit, onkeydown },
    h("strong", {}, title),
    ...content,
    problem,
    div("opnb-row opnb-end", button("Cancel", close), ok),
  );
  const cover = div("opnb-cover opnb-dialog", form);
  shell.body.querySelector(".opnb-dialog")?.remove();
  setInert(true);
  shell.body.append(cover);
  const first = /** @type {HTMLElement} */ (form.querySelector("input, button"));
  first.focus();
  if (first instanceof HTMLInputElement) first.select();
}
