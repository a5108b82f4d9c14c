// The Python that the person's gestures stand for.

import { codeBlock } from "../../front/code.js";
import { button, h } from "../../front/dom.js";

/** @param {import("./shell.js").Shell} shell */
export function transcript({ link, model, tray }) {
  const holder = h("div", { class: "opnb-transcript", role: "region", "aria-label": "Python", hidden: true });
  // Lines that have gone into a cell are cleared, or the next cell would repeat them.
  const clear = () => link.send("transcript.clear");
  link.watch("transcript", (/** @type {string} */ source) => {
    holder.hidden = !source;
    holder.replaceChildren(codeBlock(source, model, clear), button("Clear Python", clear, { icon: "close" }));
    holder.querySelector("pre")?.scrollTo(0, 1e6);
  });
  tray.append(holder);
}
