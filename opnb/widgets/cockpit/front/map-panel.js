// The Map panel, and its entries' matches outlined on the live feed.

import { button, h, icon, setChildren } from "../../front/dom.js";
import { drawOutlines } from "./stage.js";

/** @typedef {{ label: string, kind: string, color: string, picture: string | null, outlined: boolean }} Entry */

/** @param {import("./shell.js").Shell} shell */
export function outlines(shell) {
  const { link } = shell;
  const layer = h("div", { class: "opnb-layer opnb-overlay" });
  const list = h("div", { class: "opnb-list" });
  const undo = button("Undo", () => shell.ask("map.undo"), { icon: "undo", text: "Undo" });
  const lastEdit = h("span", { class: "opnb-what opnb-muted" });
  const bar = h("div", { class: "opnb-row opnb-toolbar", hidden: true }, undo, lastEdit);
  /** @type {Map<string, HTMLElement>} */
  const counts = new Map();

  function showMatches() {
    const { matches = [], found = {} } = link.state.outlines ?? {};
    layer.replaceChildren(...drawOutlines(matches));
    for (const [label, count] of counts) {
      const result = Object.hasOwn(found, label) ? found[label] : "";
      count.textContent = typeof result === "number" ? `${result} found` : result && "failed";
      count.title = typeof result === "string" ? result : "";
    }
  }

  /** @param {Entry} entry */
  function row({ label, kind, color, picture, outlined }) {
    const count = h("span", { class: "opnb-muted" });
    counts.set(label, count);
    const toggle = h(
      "button",
      {
        type: "button",
        class: "opnb-item opnb-entry",
        style: `--color: ${color}`,
        title: "Outline its matches on the feed",
        "data-label": label,
        "aria-pressed": String(outlined),
        onclick: () => link.send("outlines.show", { label, shown: !outlined }),
      },
      h("span", { class: "opnb-thumb" }, picture ? h("img", { src: picture, alt: "" }) : icon("capture")),
      h("span", { class: "opnb-what" }, h("b", {}, label), " ", h("small", { class: "opnb-muted" }, kind)),
      count,
      icon("eye"),
    );
    const remove = async () => {
      if ((await shell.ask("map.remove", { label })) === undefined) return;
      bar.hidden = false;
      undo.focus({ preventScroll: true });
    };
    return h(
      "div",
      { class: "opnb-row opnb-map-row" },
      toggle,
      button(`Remove ${label}`, remove, { icon: "trash" }),
    );
  }

  link.watch("map", ({ entries: rows, saved }) => {
    const focused =
      list.contains(document.activeElement) && document.activeElement?.getAttribute("data-label");
    counts.clear();
    setChildren(
      list,
      ...rows.map(row),
      !rows.length &&
        h(
          "p",
          { class: "opnb-empty" },
          icon("capture"),
          h("b", {}, "The map is empty"),
          "Press Capture and drag a box round something to find.",
        ),
      rows.length > 0 &&
        !saved &&
        h(
          "p",
          { class: "opnb-aside" },
          'This map lasts only as long as the kernel. One with a name, opnb.Map("name"), saves each change.',
        ),
    );
    if (focused) counts.get(focused)?.parentElement?.focus();
    showMatches();
  });
  link.watch("outlines", showMatches);
  shell.stage.feed.canvas.after(layer);
  link.watch("undo", (title) => {
    bar.hidden = !title;
    lastEdit.textContent = `the ${title}`;
  });
  shell.addPanel("Map", h("div", { class: "opnb-stack" }, list, bar));
}
