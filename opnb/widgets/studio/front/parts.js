// Small pieces that the studio's panels share.

import { focusedElement, h, setChildren } from "../../front/dom.js";

/** @import { Child } from "../../front/dom.js" */
/** @import { Session } from "./session.js" */

/** @param {string} name @param {Child[]} children */
export const div = (name, ...children) => h("div", { class: name }, ...children);

/** @param {Child[]} children */
export const row = (...children) => div("opnb-row", ...children);

/** @param {string} text */
export const muted = (text) => h("span", { class: "opnb-muted" }, text);

/** @param {string} name @param {Child[]} controls */
export const field = (name, ...controls) => div("opnb-row st-field", muted(name), ...controls);

/** @param {HTMLElement} button @param {boolean} on */
export const pressed = (button, on) => Object.assign(button, { ariaPressed: String(on) });

/** @param {string} name @param {Record<string, unknown>} options @param {(value: string) => void} done */
export function input(name, options, done) {
  const kind = options.type === "range" || options.type === "checkbox" ? "" : "opnb-input";
  const onchange = () => el.reportValidity() && done(el.value);
  const el = h("input", { class: kind, "aria-label": name, spellcheck: "false", onchange, ...options });
  return el;
}

/** @param {string} name @param {string[][]} choices @param {string} chosen @param {(value: string) => void} done */
export function select(name, choices, chosen, done) {
  const options = choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  const onchange = () => done(el.value);
  const el = h("select", { class: "opnb-input", "aria-label": name, onchange }, ...options);
  return el;
}

/**
 * An element that is rebuilt when what `pick` gives has changed, and hidden while that is nothing.
 * It waits for a press to end, whose click or stroke would otherwise be lost.
 * @template T @param {Session} session @param {string} name @param {() => T} pick
 * @param {(data: NonNullable<T>) => Child[]} build
 */
export function part(session, name, pick, build) {
  const el = h("div", { class: name, hidden: true });
  const controls = () =>
    /** @type {HTMLElement[]} */ ([...el.querySelectorAll("input,select,button,canvas")]);
  let last = "";
  let held = false;
  // After a refused gesture, a control must show the map's value again.
  session.link.on("revert", () => {
    last = "";
  });
  session.on(() => {
    const data = pick();
    const key = JSON.stringify(data ?? null);
    if (key === last || held) return;
    last = key;
    const focused = controls().indexOf(/** @type {HTMLElement} */ (focusedElement()));
    el.hidden = !data;
    setChildren(el, ...(data ? build(data) : []));
    controls()[focused]?.focus({ preventScroll: true });
  });
  // A list or a menu that opens may keep the release to itself.
  el.addEventListener("pointerdown", ({ button, target }) => {
    held = button === 0 && !(target instanceof HTMLSelectElement);
  });
  const letGo = () => {
    held = false;
    session.set({});
  };
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, () => held && setTimeout(letGo), { capture: true, signal: session.link.signal });
  }
  return el;
}

/** @param {Session} session @param {import("./types").Box} box */
export function crop({ picture }, [x, y, w, tall]) {
  const shrink = Math.min(1, 128 / Math.max(w, tall));
  const canvas = h("canvas", { width: Math.ceil(w * shrink), height: Math.ceil(tall * shrink) });
  if (picture) canvas.getContext("2d")?.drawImage(picture, x, y, w, tall, 0, 0, canvas.width, canvas.height);
  return canvas;
}

/** @type {Record<string, import("./types").Point>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
