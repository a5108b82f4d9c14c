// Choosing the surface, and the two steps of consent for the real desktop.

import { button, h, icon, setChildren } from "../../front/dom.js";
import { dialog } from "./dialog.js";

const NEW = { browser: "New browser", sandbox: "Program in a sandbox…", desktop: "Real desktop…" };

/** @param {import("./shell.js").Shell} shell */
export function picker(shell) {
  const { link, stage } = shell;
  const select = h("select", {
    class: "opnb-input opnb-picker",
    "aria-label": "Surface",
    "data-lm-suppress-shortcuts": "true",
  });
  const commandCover = h("div", { class: "opnb-cover", hidden: true });
  const consentCover = h("div", { class: "opnb-cover opnb-opaque", hidden: true });
  const sharing = h(
    "div",
    { class: "opnb-row opnb-sharing", hidden: true },
    icon("warning"),
    h("span", {}, "Your real desktop is shared with this notebook."),
    button("End sharing", () => link.send("consent.withdraw")),
  );

  select.onchange = async () => {
    const choice = select.value;
    select.value = link.state.picker.current;
    commandCover.hidden = choice !== "sandbox";
    if (choice === "sandbox") return askForCommand(shell, commandCover);
    stage.release();
    select.disabled = true;
    await (choice in NEW
      ? shell.ask("picker.open", { kind: choice })
      : shell.ask("picker.choose", { id: choice }));
    select.disabled = false;
  };

  const askToClose = () => {
    const { current } = link.state.picker;
    const warning = h("p", {}, "Any run on it ends, and whatever its program has not saved is lost.");
    const title = `Close ${select.selectedOptions[0].label}?`;
    dialog(shell, title, [warning], "Close", () => link.request("picker.close", { id: current }));
  };
  const close = button("Close this screen", askToClose, { icon: "close" });

  let shown = "";
  let consentFor = "";
  link.watch("picker", ({ surfaces, current, closed, consent }) => {
    const open = surfaces.map((/** @type {{ id: string, name: string }} */ { id, name }) =>
      h("option", { value: id }, name),
    );
    const fresh = Object.entries(NEW).map(([value, name]) => h("option", { value }, name));
    select.replaceChildren(
      h("optgroup", { label: "Open" }, ...open),
      h("optgroup", { label: "Start" }, ...fresh),
    );
    select.value = current;
    close.disabled = closed;
    if (shown !== current) shell.hideToast();
    shown = current;
    sharing.hidden = consent !== "given";
    consentCover.hidden = consent !== "needed";
    if (consentFor !== `${current} ${consent}`) firstStep(shell, consentCover);
    consentFor = `${current} ${consent}`;
  });
  select.append(h("option", {}, "Surface"));
  shell.source.append(h("div", { class: "opnb-row opnb-surfaces" }, select, close));
  shell.above.append(sharing);
  stage.el.append(consentCover, commandCover);
}

/** @param {import("./shell.js").Shell} shell @param {HTMLElement} cover */
function askForCommand(shell, cover) {
  const command = h("input", {
    class: "opnb-input",
    "aria-label": "Command",
    placeholder: "xterm",
    required: true,
    spellcheck: "false",
  });
  const problem = h("p", { class: "opnb-problem", role: "alert", hidden: true });
  const start = h("button", { class: "opnb-button opnb-primary" }, "Start");
  const cancel = () => {
    cover.hidden = true;
  };
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    start.disabled = true;
    try {
      await shell.link.request("picker.open", { kind: "sandbox", command: command.value });
      shell.stage.release();
      cancel();
    } catch (error) {
      Object.assign(problem, { hidden: false, textContent: /** @type {Error} */ (error).message });
    }
    start.disabled = false;
  };
  const onkeydown = (/** @type {KeyboardEvent} */ { key }) => key === "Escape" && cancel();
  cover.replaceChildren(
    h(
      "form",
      { class: "opnb-card", onsubmit, onkeydown },
      h("strong", {}, "Start a program in a sandbox"),
      h("p", {}, "It gets a screen of its own, and sees neither your files nor the network."),
      command,
      problem,
      h("div", { class: "opnb-row opnb-end" }, button("Cancel", cancel), start),
    ),
  );
  command.focus();
}

/** @param {import("./shell.js").Shell} shell @param {HTMLElement} cover */
function firstStep(shell, cover) {
  const next = async () => {
    const request = await shell.ask("consent.request");
    if (request) secondStep(shell, cover, request);
  };
  consentCard(
    cover,
    1,
    "Share your real desktop?",
    "Until you agree, nothing is captured and no input is sent.",
    [h("div", { class: "opnb-row opnb-end" }, button("Continue", next, { kind: "opnb-primary" }))],
  );
}

/**
 * @param {import("./shell.js").Shell} shell
 * @param {HTMLElement} cover
 * @param {{ token: string, warning: string }} request
 */
function secondStep(shell, cover, { token, warning }) {
  const back = () => firstStep(shell, cover);
  const allow = button(
    "Allow",
    () => shell.ask("consent.confirm", { token }).then((given) => given || back()),
    { kind: "opnb-stop" },
  );
  // The box means that a double click or a held Enter cannot make both steps.
  const understood = h("input", {
    type: "checkbox",
    onchange: () => allow.toggleAttribute("disabled", !understood.checked),
  });
  allow.disabled = true;
  consentCard(cover, 2, "This is not a sandbox", warning, [
    h("label", { class: "opnb-row" }, understood, "I understand"),
    h("div", { class: "opnb-row opnb-end" }, button("Cancel", back), allow),
  ]);
  understood.focus({ preventScroll: true });
}

/** @param {HTMLElement} cover @param {number} step @param {string} title @param {string} text @param {Node[]} rest */
function consentCard(cover, step, title, text, rest) {
  const heading = [h("small", { class: "opnb-muted" }, `Step ${step} of 2`), h("strong", {}, title)];
  setChildren(
    cover,
    h(
      "div",
      { class: "opnb-card", role: "dialog", "aria-label": title },
      ...heading,
      h("p", {}, text),
      ...rest,
    ),
  );
}
