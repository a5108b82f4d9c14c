// Showing the Python that a gesture stands for, ready to copy or to put in a new cell.

import { div, h, textButton } from "./dom.js";

/** @typedef {{ cells: unknown[], insertCell(index: number, cell: object): void }} Notebook */

const TOKENS = /("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*|\b\d+(?:\.\d+)?\b)/;

/**
 * @param {string} source
 * @param {WidgetModel} model
 * @param {() => void} [onInserted]
 */
export function codeBlock(source, model, onInserted) {
  const code = h("pre", { tabindex: 0 }, ...source.split(TOKENS).map(highlight));
  const said = h("span", { class: "opnb-muted", role: "status" });
  const copy = async () => {
    getSelection()?.selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(source);
      said.textContent = "Copied";
    } catch {
      said.textContent = "Selected: press Ctrl+C";
    }
  };
  // Only JupyterLab and Notebook 7 let a widget reach its notebook.
  /** @type {Notebook | undefined} */
  const notebook = /** @type {any} */ (model.widget_manager)?.context?.model?.sharedModel;
  const insert = () => {
    const own = code.closest(".jp-Cell")?.getAttribute("data-windowed-list-index");
    notebook?.insertCell(own ? Number(own) + 1 : notebook.cells.length, { cell_type: "code", source });
    said.textContent = "Added below";
    onInserted?.();
  };
  const actions = div(
    "opnb-row",
    textButton("Copy", "copy", copy),
    notebook?.insertCell && textButton("New cell", "cell", insert),
    said,
  );
  return div("opnb-code", code, actions);
}

/** @param {string} piece @param {number} index Odd pieces are the tokens that the source was split at. */
function highlight(piece, index) {
  if (index % 2 === 0) return piece;
  const kind = piece[0] === "#" ? "comment" : /\d/.test(piece[0]) ? "number" : "string";
  return h("span", { class: `opnb-${kind}` }, piece);
}
