// Opening the Studio under the cockpit, on the frame that is on show.

import { button, h } from "../../front/dom.js";

/** @param {import("./shell.js").Shell} shell */
export function studio(shell) {
  const { link, model } = shell;
  const holder = h("div", { class: "opnb-studio-holder", hidden: true });
  /** ipywidgets' view of the Studio.
   * @type {{ el: HTMLElement, model: { model_id: string }, remove(): void } | null}
   */
  let view = null;

  function close() {
    view?.remove();
    view = null;
    holder.hidden = true;
  }

  async function open() {
    const id = await shell.ask("studio.open", {
      review: link.state.reviewing,
      frozen: shell.stage.heldBy === "capture",
    });
    if (!id) return;
    if (document.fullscreenElement) await document.exitFullscreen();
    if (view?.model.model_id !== id) {
      close();
      const manager = /** @type {any} */ (model.widget_manager);
      view = await manager.create_view(await manager.get_model(id));
      holder.replaceChildren(
        h(
          "div",
          { class: "opnb-row opnb-end" },
          button("Close Studio", close, { icon: "close", text: "Close Studio", kind: "opnb-quiet" }),
        ),
        view?.el ?? "",
      );
    }
    holder.hidden = false;
    holder.scrollIntoView({ block: "start", behavior: "smooth" });
  }

  link.on("studio.open", open);
  link.signal.addEventListener("abort", close);
  shell.tools.append(
    button("Studio", open, { icon: "edit", text: "Studio", title: "Tune the map on this frame" }),
  );
  shell.el.append(holder);
}
