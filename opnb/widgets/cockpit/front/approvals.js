// The cards on which an agent asks the user to approve a risky action, or to take control for a while.

import { button, div, h, hidden, icon, setChildren } from "../../front/dom.js";
import { input } from "./dialog.js";
import { place } from "./stage.js";

/** A card can appear under a pointer that was about to click on something else. */
const ARMING_MS = 500;

/** @param {Shell} shell */
export function approvalCards(shell) {
  const { link, stage } = shell;
  const approval = h("div", {
    class: "opnb-ask",
    role: "alertdialog",
    "aria-label": "Approval",
    hidden: true,
  });
  const target = hidden(div("opnb-target"));
  link.watch("approval", (asked) => {
    approval.hidden = !asked;
    target.hidden = !asked?.point;
    if (!asked) return;
    if (asked.point) place(target, asked.point);
    stage.showLive();
    /** @param {boolean} approved */
    const answer = (approved) => link.send("approval.answer", { id: asked.id, approved });
    const approve = button("Approve", () => answer(true), { kind: "opnb-primary" });
    approve.disabled = true;
    setTimeout(() => approve.removeAttribute("disabled"), ARMING_MS);
    setChildren(
      approval,
      h("b", { class: "opnb-row" }, icon("warning"), asked.question),
      h("q", {}, asked.label),
      div(
        "opnb-row",
        h("small", { class: "opnb-what opnb-muted" }, asked.word && `It says “${asked.word}”.`),
        button("Deny", () => answer(false)),
        approve,
      ),
    );
  });

  const reason = h("span");
  const note = input({ "aria-label": "Note", placeholder: "A note for the agent" });
  const finish = async () => {
    if (await shell.ask("approval.finish_up", { note: note.value })) note.value = "";
    link.announce("trace.follow");
  };
  const begin = () => {
    link.send("controls.mode", { manual: true });
    stage.showLive();
    stage.live.querySelector("textarea")?.focus();
  };
  const take = button("Take control", begin, {
    kind: "opnb-primary",
    title: "Give the picture your keyboard",
  });
  const done = button("Finish up", finish);
  /** @param {boolean} taken The primary button is whichever step comes next. */
  const showNextStep = (taken) => {
    take.hidden = taken;
    done.classList.toggle("opnb-primary", taken);
  };
  stage.live.addEventListener("focusin", () => showNextStep(true));
  note.onkeydown = (event) => (event.key === "Enter" && !event.isComposing ? finish() : undefined);
  const handoff = h(
    "div",
    { class: "opnb-ask opnb-handoff", role: "alertdialog", "aria-label": "Take control", hidden: true },
    h("b", { class: "opnb-row" }, icon("pointer"), "Your turn"),
    reason,
    h("small", { class: "opnb-muted" }, "The agent sees nothing until you finish up."),
    note,
    div("opnb-row opnb-end", take, done),
  );
  link.watch("handoff", (why) => {
    handoff.hidden = why === null;
    reason.textContent = why;
    reason.hidden = !why;
    showNextStep(!why);
  });
  stage.live.append(target);
  shell.composerArea.append(approval, handoff);
}
