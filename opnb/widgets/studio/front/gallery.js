// The map's entries, each with its count in the frame on show.

import { h } from "../../front/dom.js";
import { middle } from "./boxes.js";
import { crop, div, muted, part, pressed } from "./parts.js";

/** @param {import("./session.js").Session} session */
export function gallery(session) {
  /** @type {HTMLElement[]} */
  let cards = [];
  // Cards outlive a change of count, so that a click on a live feed is not lost.
  const el = part(
    session,
    "st-gallery",
    () => session.overview?.entries.map(({ label }) => label),
    (labels) => {
      cards = labels.map((label) => {
        const onclick = () => {
          session.set({ label, tool: null });
          const box = session.entry?.matches[0] ?? session.entry?.area;
          if (box) session.link.announce("reveal", middle(box));
        };
        return h("button", { class: "opnb-button st-card", "aria-label": label, onclick });
      });
      return cards.length ? cards : [muted("The map is empty. What you point at is kept here.")];
    },
  );
  session.on(() => {
    const byLabel = new Map(cards.map((card) => [card.ariaLabel, card]));
    session.overview?.entries.forEach(({ label, color, count, summary, thumb, area, problem }) => {
      const card = byLabel.get(label);
      if (!card) return;
      pressed(card, label === session.label);
      card.title = `${label}: ${problem ?? summary}`;
      card.style.setProperty("--tint", color);
      card.replaceChildren(
        div("st-thumb", thumb ? h("img", { src: thumb, alt: "" }) : area && crop(session, area)),
        div("st-words", h("b", {}, label), muted(summary || "Not placed")),
        count === null ? "" : div(count ? "st-count" : "st-count st-none", String(count)),
      );
    });
  });
  return el;
}
