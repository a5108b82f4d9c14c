// Choosing the surface, and the two steps of consent for the real desktop.

import { button, div, h, hidden, icon, setChildren, textButton } from "../../front/dom.js";
import { checkbox, dialog, field, input } from "./dialog.js";

/** @typedef {{ kind: string, fields: string[] }} Kind `fields` are what a person must give to start one. */

/** @type {Record<string, { label: string, title?: string, about?: string, example?: string, verb?: string }>} */
const WORDING = {
  sandbox: {
    label: "Program in a sandbox…",
    title: "Start a program in a sandbox",
    about: "It gets a screen of its own, and sees neither your files nor the network.",
    example: "xterm",
  },
  desktop: { label: "Real desktop…" },
  vnc: {
    label: "Remote screen (VNC)…",
    title: "Connect to a VNC server",
    about: "VNC is not encrypted, so reach another machine through an SSH tunnel.",
    example: "localhost:5901",
    verb: "Connect",
  },
};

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
    /** @type {Kind | undefined} */
    const fresh = link.state.picker.kinds.find((/** @type {Kind} */ { kind }) => `new ${kind}` === choice);
    if (fresh?.fields.length) return askForFields(shell, fresh);
    stage.showLive();
    select.disabled = true;
    await (fresh
      ? shell.ask("picker.open", { kind: fresh.kind, values: [] })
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

  const reconnect = hidden(textButton("Reconnect", "reload", () => shell.ask("picker.reconnect")));

  let shown = "";
  let consentFor = "";
  link.watch("picker", ({ surfaces, kinds, current, closed, consent, disconnected }) => {
    const open = surfaces.map((/** @type {{ id: string, name: string }} */ { id, name }) =>
      h("option", { value: id }, name),
    );
    const startable = kinds.map((/** @type {Kind} */ { kind, fields }) =>
      h("option", { value: `new ${kind}` }, WORDING[kind]?.label ?? `New ${kind}${fields.length ? "…" : ""}`),
    );
    select.replaceChildren(
      h("optgroup", { label: "Open" }, ...open),
      h("optgroup", { label: "Start" }, ...startable),
    );
    select.value = current;
    close.disabled = closed;
    reconnect.hidden = !disconnected;
    if (shown !== current) shell.hideToast();
    shown = current;
    sharing.hidden = consent !== "given";
    consentCover.hidden = consent !== "needed";
    if (consentFor !== `${current} ${consent}`) firstStep(shell, consentCover);
    consentFor = `${current} ${consent}`;
  });
  select.append(h("option", {}, "Surface"));
  shell.source.append(div("opnb-row opnb-surfaces", select, close), reconnect);
  shell.above.append(sharing);
  stage.el.append(consentCover);
}

/** @param {Shell} shell @param {Kind} fresh */
function askForFields(shell, { kind, fields }) {
  const { title = `New ${kind}`, about, example, verb = "Start" } = WORDING[kind] ?? {};
  const inputs = fields.map((name) => {
    const label = name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
    return input({ "aria-label": label, placeholder: example ?? label, required: true, spellcheck: "false" });
  });
  const secret = input({ placeholder: "vnc_password", spellcheck: "false" });
  const login = kind === "vnc" && field("Name of the Secret with its password, if it has one", secret);
  dialog(shell, title, [about && h("p", {}, about), ...inputs, login], verb, async () => {
    const values = inputs.map(({ value }) => value);
    await shell.link.request("picker.open", { kind, values, secret: secret.value.trim() });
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
