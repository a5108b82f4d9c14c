// A browser's tab strip and address bar.

import { button, div, focusedElement, h, hidden, icon } from "../../front/dom.js";
import { input } from "./dialog.js";

/** @typedef {{ id: string, title: string, url: string, favicon: string | null, active: boolean }} Tab */

const ZOOMS = [0.25, 0.33, 0.5, 0.67, 0.75, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4];

/** @param {Shell} shell */
export function browserBar(shell) {
  const { link } = shell;
  /** @param {string} action @param {unknown[]} values */
  const act = (action, ...values) => link.send("browser.act", { action, values });
  const now = () => link.state.browser;
  const zoomOut = () => act("zoom", ZOOMS.findLast((z) => z < now().zoom) ?? now().zoom);
  const zoomIn = () => act("zoom", ZOOMS.find((z) => z > now().zoom) ?? now().zoom);

  const strip = h("div", { class: "opnb-tabs", role: "tablist", "aria-label": "Browser tabs" });
  const address = input({ "aria-label": "Address", placeholder: "Enter an address", spellcheck: "false" });
  const back = button("Back", () => act("back"), { icon: "back" });
  const forward = button("Forward", () => act("forward"), { icon: "forward" });
  const zoom = button("Reset zoom", () => act("zoom", 1), { text: "100%", kind: "opnb-quiet opnb-zoom" });
  const newTab = () => {
    act("new_tab");
    address.focus();
    address.value = "";
    edited = true;
  };
  const bar = hidden(
    div(
      "opnb-browser",
      div("opnb-row opnb-strip", strip, button("New tab", newTab, { icon: "plus" })),
      div(
        "opnb-row opnb-address",
        back,
        forward,
        button("Reload", () => act("reload"), { icon: "reload" }),
        address,
        button("Zoom out", zoomOut, { icon: "minus" }),
        zoom,
        button("Zoom in", zoomIn, { icon: "plus" }),
      ),
    ),
  );

  let edited = false;
  const showAddress = () => {
    const url = now()?.url === "about:blank" ? "" : (now()?.url ?? "");
    if (edited || address.value === url) return;
    address.value = url;
    // What is typed next must still replace the address, though the page changed it just now.
    if (focusedElement() === address) address.select();
  };
  address.oninput = () => {
    edited = true;
  };
  address.onfocus = () => address.select();
  address.onblur = () => {
    edited = false;
    showAddress();
  };
  address.onkeydown = ({ key, isComposing }) => {
    if (isComposing) return;
    if (key === "Enter" && address.value.trim()) act("goto", address.value.trim());
    if (key === "Enter" || key === "Escape") edited = false;
    if (key === "Escape") showAddress();
  };

  /** Elements are kept between updates, so that a title which changes does not end a drag or lose the focus.
   * @type {Map<string, HTMLElement>}
   */
  const drawn = new Map();
  link.watch("browser", (browser) => {
    bar.hidden = !browser;
    /** @type {Tab[]} */
    const tabs = browser?.tabs ?? [];
    for (const [id, element] of drawn)
      if (!tabs.some((tab) => tab.id === id) && drawn.delete(id)) element.remove();
    for (const [index, tab] of tabs.entries()) {
      const element = drawn.get(tab.id) ?? newTabElement(tab.id, strip, act);
      drawn.set(tab.id, element);
      fillTab(element, tab);
      if (strip.children[index] === element) continue;
      const focused = focusedElement();
      strip.insertBefore(element, strip.children[index] ?? null);
      if (focused instanceof HTMLElement && strip.contains(focused)) focused.focus();
    }
    if (!browser) return;
    back.disabled = !browser.back;
    forward.disabled = !browser.forward;
    zoom.textContent = `${Math.round(browser.zoom * 100)}%`;
    showAddress();
  });
  shell.above.append(bar);
}

/**
 * @param {string} id
 * @param {HTMLElement} strip
 * @param {(action: string, ...values: unknown[]) => void} act
 */
function newTabElement(id, strip, act) {
  const close = button("Close tab", () => act("close_tab", id), { icon: "close" });
  const element = h("div", { class: "opnb-tab", role: "tab", tabindex: 0 }, icon("globe"), h("span"), close);
  const index = () => [...strip.children].indexOf(element);
  /** @param {number} to */
  const moveTo = (to) => to !== index() && to >= 0 && to < strip.children.length && act("move_tab", id, to);

  element.onauxclick = (event) => event.button === 1 && act("close_tab", id);
  element.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.target !== element) return;
    if (event.key === "Enter" || event.key === " ") act("switch_tab", id);
    else if (event.key === "Delete") act("close_tab", id);
    else if (step && event.shiftKey) moveTo(index() + step);
    else if (step) /** @type {HTMLElement | undefined} */ (strip.children[index() + step])?.focus();
    else return;
    event.preventDefault();
  };
  element.onpointerdown = (down) => {
    if (down.button !== 0 || close.contains(/** @type {Node} */ (down.target))) return;
    const width = element.offsetWidth;
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (move) => {
      element.style.translate = `${move.clientX - down.clientX}px`;
    };
    element.onpointerup = (up) => {
      const steps = Math.round((up.clientX - down.clientX) / width);
      if (steps) moveTo(Math.max(0, Math.min(strip.children.length - 1, index() + steps)));
      else act("switch_tab", id);
    };
  };
  element.addEventListener("lostpointercapture", () => {
    element.style.translate = "";
    element.onpointermove = null;
    element.onpointerup = null;
  });
  return element;
}

/** @param {HTMLElement} element @param {Tab} tab */
function fillTab(element, { title, url, favicon, active }) {
  const [picture, label] = element.children;
  const name = title && title !== "about:blank" ? title : url === "about:blank" ? "New tab" : url;
  // Any other address would have the notebook's page fetch what a visited page chose.
  const source = favicon?.startsWith("data:image/") ? favicon : null;
  if (picture.getAttribute("src") !== source)
    picture.replaceWith(source ? h("img", { src: source, alt: "", draggable: "false" }) : icon("globe"));
  label.textContent = name;
  Object.assign(element, { title: name, ariaLabel: name, ariaSelected: String(active) });
}
