// The one module that anywidget loads. `bundle.py` appends a call to `widget` with the sources of the rest.

/** @param {Record<string, string>} sources Each module after those it imports; the entry last. */
async function load(sources) {
  /** @type {Map<string, string>} */
  const urls = new Map();
  let entry = "";
  for (const [name, source] of Object.entries(sources)) {
    const linked = source.replace(/"opnb:([^"]+)";$/gm, (_, other) => `"${urls.get(other)}";`);
    entry = URL.createObjectURL(
      new Blob([linked, `\n//# sourceURL=opnb/${name}`], { type: "text/javascript" }),
    );
    urls.set(name, entry);
  }
  try {
    return await Promise.all([import(entry), import(urls.get("front/link.js") ?? "")]);
  } finally {
    for (const url of urls.values()) URL.revokeObjectURL(url);
  }
}

/**
 * Each sheet is in the page once. A second widget's copy of the theme would override the first one's own rules.
 * @param {Record<string, string>} sheets
 * @param {Node} root marimo puts each widget in a shadow tree, which the page's sheets do not reach.
 */
function addStyles(sheets, root) {
  const [scope, parent] = root instanceof ShadowRoot ? [root, root] : [document, document.head];
  for (const [name, css] of Object.entries(sheets)) {
    const id = `opnb/${name}`;
    const style = scope.getElementById(id) ?? parent.appendChild(document.createElement("style"));
    if (style.textContent !== css) Object.assign(style, { id, textContent: css });
  }
}

/** @param {Record<"sources" | "sheets", Record<string, string>>} parts */
export function widget({ sources, sheets }) {
  /** @type {ReturnType<typeof load> | undefined} */
  let loading;
  return {
    /** @param {import("@anywidget/types").RenderProps} props */
    async render({ model, el, host }) {
      // anywidget gives up on a module that takes two seconds to load, so the work waits for a view.
      loading ??= load(sources);
      const [entry, { Link }] = await loading;
      addStyles(sheets, el.getRootNode());
      const link = new Link(model);
      el.classList.add("opnb");
      // Keys and right clicks in here are not the notebook's, apart from Save.
      el.addEventListener("keydown", (event) => {
        if (!((event.ctrlKey || event.metaKey) && event.key === "s")) event.stopPropagation();
      });
      // A click on the cell's margin leaves the focus in here, where the next shortcut would be lost.
      const leave = (/** @type {PointerEvent} */ event) => {
        const focused = /** @type {Document} */ (el.getRootNode()).activeElement;
        if (focused instanceof HTMLElement && el.contains(focused) && !event.composedPath().includes(el))
          focused.blur();
      };
      addEventListener("pointerdown", leave, { capture: true, signal: link.signal });
      el.dataset.jpSuppressContextMenu = "true";
      entry.render({ el, link, model, host });
      link.open();
      return () => link.close();
    },
  };
}
