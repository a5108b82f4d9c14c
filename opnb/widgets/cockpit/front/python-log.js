// The Python under the picture: a line for each thing done by pointing.

import { codeBlock } from "../../front/code.js";
import { button, h } from "../../front/dom.js";

/** @param {Shell} shell */
export function pythonLog({ link, model, bottom }) {
  const holder = h("div", { class: "opnb-python", role: "region", "aria-label": "Python", hidden: true });
  // Lines that have gone into a cell are cleared, or the next cell would repeat them.
  const clear = () => link.send("python.clear");
  link.watch("python", (/** @type {string} */ source) => {
    holder.hidden = !source;
    holder.replaceChildren(codeBlock(source, model, clear), button("Clear Python", clear, { icon: "close" }));
    holder.querySelector("pre")?.scrollTo(0, 1e6);
  });
  bottom.append(holder);
}
