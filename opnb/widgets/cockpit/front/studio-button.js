// Opening the Studio under the cockpit, on the frame that is on show.

import { div, hidden, textButton } from "../../front/dom.js";

/** @param {Shell} shell */
export function studioButton(shell) {
  const { link, model } = shell;
  const holder = hidden(div("opnb-studio-holder"));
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
      frozen: shell.stage.stillOwner === "capture",
    });
    if (!id) return;
    if (document.fullscreenElement) await document.exitFullscreen();
    if (view?.model.model_id !== id) {
      close();
      const manager = /** @type {any} */ (model.widget_manager);
      view = await manager.create_view(await manager.get_model(id));
      holder.replaceChildren(
        div("opnb-row opnb-end", textButton("Close Studio", "close", close, { kind: "opnb-quiet" })),
        view?.el ?? "",
      );
    }
    holder.hidden = false;
    holder.scrollIntoView({ block: "start", behavior: "smooth" });
  }

  link.on("studio.open", open);
  link.signal.addEventListener("abort", close);
  shell.tools.append(textButton("Studio", "edit", open, { title: "Tune the map on this frame" }));
  shell.el.append(holder);
}
