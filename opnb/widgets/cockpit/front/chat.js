// The composer: what to ask, which driver to ask, and what the run has used.

import { button, div, h, hidden, span, textButton } from "../../front/dom.js";
import { driverPicker } from "./driver-picker.js";
import { palette } from "./task-palette.js";

/** @param {Shell} shell */
export function chat(shell) {
  const { link } = shell;
  const text = h("textarea", { rows: 1, "aria-label": "Message" });
  const send = button("Send", submit, { icon: "send", kind: "opnb-primary" });
  const banner = hidden(
    div(
      "opnb-row opnb-meter",
      span("opnb-what", "Editing the last prompt"),
      button("Cancel editing", () => edit(false), { icon: "close" }),
    ),
  );
  const picker = driverPicker("Agent", (choice) => shell.ask("chat.choose", choice));
  const composer = div(
    "opnb-composer",
    text,
    div("opnb-row", picker.element, shell.voice, send),
    picker.account,
  );
  const tasks = palette(shell, text, write);
  let draft = "";
  let sending = false;

  /** @param {string} value */
  function write(value) {
    text.value = value;
    show();
  }

  /** @param {boolean} editing */
  function edit(editing) {
    if (editing === banner.hidden) {
      const kept = draft;
      draft = editing ? text.value : "";
      banner.hidden = !editing;
      write(editing ? link.state.chat.last_prompt : kept);
    }
    text.focus();
  }

  async function submit() {
    if (send.disabled) return;
    const sent = text.value;
    sending = true;
    show();
    // What was written stays until Python has taken it.
    if (await shell.ask(banner.hidden ? "chat.send" : "chat.retry", { text: sent })) {
      text.value = text.value.startsWith(sent) ? text.value.slice(sent.length) : text.value;
      if (!banner.hidden) edit(false);
      link.announce("trace.follow");
    }
    sending = false;
    show();
  }

  function show() {
    const { running, of_task, last_prompt } = link.state.chat ?? {};
    shell.side.classList.toggle("opnb-no-prompt", !last_prompt);
    link.state.draft = text.value;
    tasks.update();
    const idle = of_task ? "Reply to the task’s agent" : "Ask an agent";
    text.placeholder = running ? "Steer the agent…" : `${idle}, or type / for tasks`;
    send.title = send.ariaLabel = !banner.hidden ? "Retry" : running ? "Steer" : "Send";
    send.disabled = sending || !text.value.trim() || tasks.blocksSending();
    text.style.height = "auto";
    if (text.value) text.style.height = `${text.scrollHeight}px`;
  }

  text.oninput = show;
  text.onkeydown = (event) => {
    if (event.isComposing || tasks.takes(event)) return;
    if (event.key === "Enter" && !event.shiftKey) submit();
    else if (event.key === "ArrowUp" && !text.value && link.state.chat?.last_prompt) edit(true);
    else if (event.key === "Escape" && !banner.hidden) edit(false);
    else return;
    event.preventDefault();
  };
  link.on("chat.edit", () => edit(true));
  link.watch("chat", show);
  link.watch("drivers", ({ drivers, choice }) => picker.show(drivers, choice));
  shell.composerArea.append(advice(shell, composer), meter(shell), banner, tasks.element, composer);
  show();
}

/**
 * Finding the drivers runs programs, so it waits until somebody turns to the composer.
 * @param {Shell} shell
 * @param {HTMLElement} composer
 */
function advice({ link }, composer) {
  const words = div("opnb-prose");
  const hide = () => void card.toggleAttribute("hidden", true);
  const again = button("Check again", async () => {
    again.disabled = true;
    await link.request("chat.detect", { afresh: true }).catch(() => {});
    again.disabled = false;
  });
  const card = h(
    "div",
    { class: "opnb-ask opnb-advice", role: "note", "aria-label": "Set up a driver", hidden: true },
    words,
    div("opnb-row opnb-end", button("Not now", hide, { kind: "opnb-quiet" }), again),
  );
  const show = () => {
    words.innerHTML = link.state.drivers?.advice ?? "";
    card.hidden = !words.innerHTML;
  };
  composer.addEventListener("focusin", () => link.state.drivers?.drivers.length || link.send("chat.detect"));
  link.watch("drivers", show);
  link.on("chat.advise", show);
  link.on("trace.follow", hide);
  link.watch("controls", ({ run }) => run && hide());
  return card;
}

/** @param {Shell} shell */
function meter({ link }) {
  const used = span("opnb-what");
  const bar = h("progress", { "aria-label": "Token budget" });
  const buttons = [
    button("Take control", () => link.send("controls.mode", { manual: true }), { icon: "pointer" }),
    button("Cancel the run", () => link.send("chat.cancel"), { icon: "close" }),
    textButton("New chat", "plus", () => link.send("chat.reset"), { kind: "opnb-quiet" }),
  ];
  const line = hidden(div("opnb-row opnb-meter", bar, used, ...buttons));
  link.watch("chat", ({ running, last_prompt, meter }) => {
    line.hidden = !running && !last_prompt;
    line.ariaBusy = String(running);
    used.textContent = meter?.text ?? "";
    line.title = meter?.detail ?? "";
    bar.value = meter?.share ?? 0;
    bar.hidden = !meter;
    for (const [index, each] of buttons.entries()) each.hidden = running === (index === 2);
  });
  return line;
}
