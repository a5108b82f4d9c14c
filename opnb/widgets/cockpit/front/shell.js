// The cockpit's layout: the places where its parts go.

import { kernelOf } from "../../front/control-channel.js";
import { button, div, h, icon } from "../../front/dom.js";
import { Stage } from "./stage.js";

const TOAST_MS = 6000;

export class Shell {
  /** The header, from left to right. */
  source = div("opnb-row opnb-source");
  tools = div("opnb-row opnb-tools");
  stopArea = div("opnb-row opnb-stop-area");
  /** Above and below the picture. */
  above = h("div");
  below = h("div");
  footer = div("opnb-row opnb-footer");
  /** Across the full width, under the picture and the panels. */
  bottom = h("div");
  #tabs = h("div", { class: "opnb-panel-tabs", role: "tablist", "aria-label": "Panels" });
  #pages = div("opnb-panel");
  /** Under the panels: what the agent asks, the launchpad and the composer. */
  composerArea = div("opnb-composer-area");
  /** In the composer, left of Send. */
  voice = div("opnb-row");
  side = div("opnb-side", this.#tabs, this.#pages, this.composerArea);
  #toast = h("div", { class: "opnb-toast", role: "alert", hidden: true });
  #toastTimer = 0;
  /** @type {Map<string, [tab: HTMLElement, panel: HTMLElement]>} */
  #panels = new Map();

  /**
   * @param {HTMLElement} el
   * @param {Link} link
   * @param {WidgetModel} model
   */
  constructor(el, link, model) {
    this.el = el;
    this.link = link;
    this.model = model;
    this.stage = new Stage(link);
    this.stage.el.append(this.#toast);
    const main = div("opnb-main", this.above, this.stage.el, this.below);
    this.body = div("opnb-body", main, this.side);
    const header = div("opnb-header", this.source, this.tools, this.stopArea);
    this.root = h(
      "section",
      { class: "opnb-cockpit", "aria-label": "Cockpit" },
      header,
      this.body,
      this.bottom,
      this.footer,
    );
    el.append(this.root);
    link.on("problem", (text) => this.toast(text, "warning"));
    link.watch("feed", (feed) => feed?.problem === this.#toast.textContent && this.hideToast());
    link.watch("connection", (connection) => {
      // The menu bar's STOP reads these, and shows only for a kernel that has no working cockpit.
      Object.assign(this.root.dataset, { connection, kernel: kernelOf(model)?.id });
      dispatchEvent(new Event("opnb:cockpit-changed"));
    });
  }

  /** @param {string} name @param {HTMLElement} content */
  addPanel(name, content) {
    const tab = h("button", { type: "button", role: "tab", onclick: () => this.showPanel(name) }, name);
    const panel = h("div", { class: "opnb-panel", role: "tabpanel", "aria-label": name }, content);
    this.#tabs.append(tab);
    this.#pages.append(panel);
    this.#panels.set(name, [tab, panel]);
    this.showPanel([...this.#panels.keys()][0]);
    return tab;
  }

  /** @param {string} shown */
  showPanel(shown) {
    for (const [name, [tab, panel]] of this.#panels) {
      tab.ariaSelected = String(name === shown);
      panel.hidden = name !== shown;
    }
    this.side.dataset.panel = shown;
    this.link.announce("panel.shown", shown);
  }

  /** @param {string} text @param {"info" | "warning"} [kind] */
  toast(text, kind = "info") {
    // The note over the picture says it already, unless the consent card is in its place.
    const { feed, picker } = this.link.state;
    if (text === feed?.problem && picker?.consent !== "needed") return;
    const hide = () => this.hideToast();
    this.#toast.replaceChildren(
      icon(kind),
      h("span", {}, text),
      button("Hide message", hide, { icon: "close" }),
    );
    this.#toast.dataset.kind = kind;
    this.#toast.hidden = false;
    clearTimeout(this.#toastTimer);
    this.#toastTimer = setTimeout(hide, TOAST_MS + 40 * text.length);
  }

  hideToast() {
    this.#toast.hidden = true;
  }

  /**
   * Python's answer, or else undefined once its error has been shown.
   * @param {string} kind
   * @param {object} [data]
   */
  ask(kind, data) {
    return this.link.request(kind, data).catch(this.link.report);
  }
}
