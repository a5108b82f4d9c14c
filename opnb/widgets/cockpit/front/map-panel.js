// The Map panel, and its entries' matches outlined on the live feed.

import {
  button,
  div,
  focusedElement,
  h,
  hidden,
  icon,
  setChildren,
  span,
  textButton,
} from "../../front/dom.js";
import { waitingRepairs } from "./repairs.js";
import { drawOutlines } from "./stage.js";
import { emptyNote } from "./trace-rows.js";

/** @typedef {{ label: string, kind: string, color: string, picture: string | null, outlined: boolean }} Entry */

/** @param {Shell} shell */
export function mapPanel(shell) {
  const { link } = shell;
  const layer = div("opnb-layer opnb-overlay");
  const list = div("opnb-entries");
  const scrolled = div("opnb-list", list);
  const undo = textButton("Undo", "undo", () => shell.ask("map.undo"));
  const lastEdit = span("opnb-what opnb-muted");
  const bar = hidden(div("opnb-row opnb-toolbar", undo, lastEdit));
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
    const count = span("opnb-muted");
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
      span("opnb-thumb", picture ? h("img", { src: picture, alt: "" }) : icon("capture")),
      span("opnb-what", h("b", {}, label), " ", h("small", { class: "opnb-muted" }, kind)),
      count,
      icon("eye"),
    );
    const remove = async () => {
      if ((await shell.ask("map.remove", { label })) === undefined) return;
      bar.hidden = false;
      undo.focus({ preventScroll: true });
    };
    return div("opnb-row opnb-map-row", toggle, button(`Remove ${label}`, remove, { icon: "trash" }));
  }

  link.watch("map", ({ entries: rows, saved }) => {
    const focused = list.contains(focusedElement()) && focusedElement()?.getAttribute("data-label");
    counts.clear();
    setChildren(
      list,
      ...rows.map(row),
      !rows.length &&
        emptyNote("capture", "The map is empty", "Press Capture and drag a box round something to find."),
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
  scrolled.prepend(waitingRepairs(shell, shell.addPanel("Map", div("opnb-stack", scrolled, bar))));
}
