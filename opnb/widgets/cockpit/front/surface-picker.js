// Choosing the surface, and the two steps of consent for the real desktop.

import { button, div, h, hidden, icon, setChildren } from "../../front/dom.js";
import { checkbox, dialog, input } from "./dialog.js";

const NEW = { browser: "New browser", sandbox: "Program in a sandbox…", desktop: "Real desktop…" };

/** @param {Shell} shell */
export function surfacePicker(shell) {
  const { link, stage } = shell;
  const select = h("select", {
    class: "opnb-input opnb-picker",
    "aria-label": "Surface",
    "data-lm-suppress-shortcuts": "true",
  });
  const consentCover = hidden(div("opnb-cover opnb-opaque"));
  const sharing = hidden(
    div(
      "opnb-row opnb-sharing",
      icon("warning"),
      h("span", {}, "Your real desktop is shared with this notebook."),
      button("End sharing", () => link.send("consent.withdraw")),
    ),
  );

  select.onchange = async () => {
    const choice = select.value;
    select.value = link.state.picker.current;
    if (choice === "sandbox") return askForCommand(shell);
    stage.showLive();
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
    const startable = Object.entries(NEW).map(([value, name]) => h("option", { value }, name));
    select.replaceChildren(
      h("optgroup", { label: "Open" }, ...open),
      h("optgroup", { label: "Start" }, ...startable),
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
  shell.source.append(div("opnb-row opnb-surfaces", select, close));
  shell.above.append(sharing);
  stage.el.append(consentCover);
}

/** @param {Shell} shell */
function askForCommand(shell) {
  const command = input({
    "aria-label": "Command",
    placeholder: "xterm",
    required: true,
    spellcheck: "false",
  });
  const about = h("p", {}, "It gets a screen of its own, and sees neither your files nor the network.");
  dialog(shell, "Start a program in a sandbox", [about, command], "Start", async () => {
    await shell.link.request("picker.open", { kind: "sandbox", command: command.value });
    shell.stage.showLive();
  });
}

/** @param {Shell} shell @param {HTMLElement} cover */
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
    [div("opnb-row opnb-end", button("Continue", next, { kind: "opnb-primary" }))],
  );
}

/**
 * @param {Shell} shell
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
  const { box, element } = checkbox("I understand");
  box.onchange = () => allow.toggleAttribute("disabled", !box.checked);
  allow.disabled = true;
  consentCard(cover, 2, "This is not a sandbox", warning, [
    element,
    div("opnb-row opnb-end", button("Cancel", back), allow),
  ]);
  box.focus({ preventScroll: true });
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
