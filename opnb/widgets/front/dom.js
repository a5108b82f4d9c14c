// Building elements. Text always goes in as text, so a page's title or an OCR result is never markup.

import { ICONS } from "./icons.js";

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * `h("input", { class: "wide", onkeydown })`. Functions become listeners; false and null are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} [attributes]
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, unknown>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {any} */ (value));
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : String(value));
  }
  setChildren(element, ...children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== false && child != null));
}

/** @param {string} classes @param {Child[]} children */
export const div = (classes, ...children) => h("div", { class: classes }, ...children);

/** @param {string} classes @param {Child[]} children */
export const span = (classes, ...children) => h("span", { class: classes }, ...children);

/** @template {HTMLElement} E @param {E} element */
export const hidden = (element) => Object.assign(element, { hidden: true });

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return svg(
    "svg",
    { class: "opnb-icon", viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }),
  );
}

/**
 * A button named `label`. With an icon and no `text`, the label is its tooltip.
 * @param {string} label
 * @param {(event: MouseEvent) => void} onclick
 * @param {{ icon?: keyof typeof ICONS, text?: string, kind?: string, title?: string }} [options]
 */
export function button(label, onclick, { icon: name, text = name ? "" : label, kind = "", title } = {}) {
  const attributes = {
    type: "button",
    class: `opnb-button ${text ? "" : "opnb-square"} ${kind}`,
    "aria-label": label,
    title: title ?? (text === label ? null : label),
    onclick,
  };
  return h("button", attributes, name && icon(name), text && h("span", {}, text));
}

/**
 * A button that shows its label beside an icon.
 * @param {string} label
 * @param {keyof typeof ICONS} name
 * @param {(event: MouseEvent) => void} onclick
 * @param {{ kind?: string, title?: string }} [options]
 */
export const textButton = (label, name, onclick, options) =>
  button(label, onclick, { icon: name, text: label, ...options });

/** @param {() => void} stop @param {string} title */
export function stopButton(stop, title) {
  const element = button("STOP", stop, { icon: "stop", text: "STOP", kind: "opnb-stop", title });
  // A click ends a tenth of a second after it begins. A finger that lands here may only be scrolling.
  element.onpointerdown = (event) => {
    if (event.pointerType !== "touch" && event.button === 0) stop();
  };
  return element;
}

/**
 * The frame pixel under a pointer, held inside the frame.
 * @param {{ clientX: number, clientY: number }} event
 * @param {Element} picture An element that the frame fills exactly.
 * @param {[number, number]} size
 * @returns {[number, number]}
 */
export function framePoint({ clientX, clientY }, picture, [width, height]) {
  const box = picture.getBoundingClientRect();
  /** @param {number} share @param {number} length */
  const pixel = (share, length) => Math.min(length - 1, Math.max(0, Math.floor(share * length)));
  return [pixel((clientX - box.left) / box.width, width), pixel((clientY - box.top) / box.height, height)];
}

/** The element that has the focus, even inside the shadow tree in which marimo puts a widget. */
export function focusedElement() {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}
