// The Scenes panel: the graph, exploring, and naming what was found. The present scene shows in the footer.

import { button, div, h, hidden, setChildren, span, textButton } from "../../front/dom.js";
import { emptyNote } from "./trace-rows.js";

/** @typedef {{ name: string, new: boolean, picture?: string, when: string, popup: boolean, exits: string[] }} Found */

/** @param {Shell} shell */
export function scenePanel(shell) {
  const { link } = shell;
  const graph = div("opnb-list opnb-scenes");
  const found = div("opnb-list");
  const note = span("opnb-hint");
  const present = hidden(button("Present scene", () => shell.showPanel("Scenes"), { kind: "opnb-present" }));
  /** @type {Map<string, HTMLInputElement>} */
  const inputs = new Map();
  const press = async () => {
    shell.stage.showLive();
    explore.disabled = true;
    if (link.state.exploring) note.textContent = "Comparing the screens…";
    await shell.ask(link.state.exploring ? "scenes.finish" : "scenes.explore");
    explore.disabled = false;
  };
  const explore = textButton("Explore", "eye", press, { kind: "opnb-explore" });
  const accept = () => shell.ask("scenes.accept", { names: [...inputs].map(([old, it]) => [old, it.value]) });
  const save = button("Save scenes", accept, { kind: "opnb-primary" });
  const discard = button("Discard", () => shell.ask("scenes.discard"));
  const cards = () => /** @type {NodeListOf<SVGElement>} */ (graph.querySelectorAll("[data-scene]"));

  function update() {
    const { scene, scenes, exploring, proposal } = link.state;
    const claims = scene?.claims ?? [];
    present.hidden = !scene;
    present.children[0].textContent = `Scene: ${claims.join(" or ") || "unknown"}`;
    present.title = scene?.problem ?? "";
    for (const card of cards()) card.ariaCurrent = claims.includes(card.dataset.scene) ? "true" : null;
    found.hidden = save.hidden = discard.hidden = !proposal;
    graph.hidden = explore.hidden = Boolean(proposal);
    explore.ariaPressed = String(Boolean(exploring));
    explore.ariaLabel = explore.children[1].textContent = exploring ? "Finish exploring" : "Explore";
    const idle = scene?.problem ?? (scenes ? "Click a scene to go there" : "");
    note.title = note.textContent = exploring ? "Visit each screen" : proposal ? "" : idle;
  }

  /** @param {Found} scene */
  function row({ name, picture, when, popup, exits, ...scene }) {
    const input = h("input", { class: "opnb-input", value: name, "aria-label": `Name for ${name}` });
    input.onkeydown = (event) => event.stopPropagation();
    if (scene.new) inputs.set(name, input);
    const ways = [popup && "Popup", exits.length && `To ${exits.join(", ")}`].filter(Boolean).join(" · ");
    return div(
      "opnb-found",
      picture ? h("img", { src: picture, alt: "" }) : span(""),
      div("", scene.new ? input : h("b", {}, name), h("code", { title: when }, when), h("small", {}, ways)),
    );
  }

  link.watch("scenes", (/** @type {string | null} */ drawing) => {
    const focused = graph.querySelector(":focus")?.getAttribute("data-scene");
    // Python escapes every name in its drawing.
    graph.innerHTML = drawing ?? "";
    if (!drawing)
      graph.append(emptyNote("eye", "No scenes yet", "Press Explore and walk through the menus."));
    for (const card of cards()) {
      const { scene } = card.dataset;
      const go = () => shell.ask("scenes.go", { scene });
      Object.assign(card, { role: "button", tabIndex: 0, ariaLabel: `Go to ${scene}`, onclick: go });
      card.onkeydown = (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        event.stopPropagation();
        go();
      };
      if (scene === focused) card.focus({ preventScroll: true });
    }
    update();
  });
  link.watch("proposal", (/** @type {Found[] | null} */ rows) => {
    const help = "Name each scene. Two with one name become one, and one with no name is left out.";
    inputs.clear();
    setChildren(found, h("p", { class: "opnb-aside" }, help), ...(rows ?? []).map(row));
    update();
  });
  link.watch("scene", update);
  link.watch("exploring", update);
  shell.footer.prepend(present);
  shell.addPanel(
    "Scenes",
    div("opnb-stack", graph, found, div("opnb-row opnb-toolbar", note, explore, discard, save)),
  );
}
