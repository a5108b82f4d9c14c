// What an agent waits for a person to do: approve a risky action, or take control for a while.

import { button, h, icon, setChildren } from "../../front/dom.js";
import { place } from "./stage.js";

/** A card can appear under a pointer that was about to click on something else. */
const ARMING_MS = 500;

/** @param {import("./shell.js").Shell} shell */
export function asks(shell) {
  const { link, stage } = shell;
  const approval = h("div", {
    class: "opnb-ask",
    role: "alertdialog",
    "aria-label": "Approval",
    hidden: true,
  });
  const target = h("div", { class: "opnb-target", hidden: true });
  link.watch("approval", (asked) => {
    approval.hidden = !asked;
    target.hidden = !asked?.point;
    if (!asked) return;
    if (asked.point) place(target, asked.point);
    stage.release();
    /** @param {boolean} approved */
    const answer = (approved) => link.send("asks.answer", { id: asked.id, approved });
    const approve = button("Approve", () => answer(true), { kind: "opnb-primary" });
    approve.disabled = true;
    setTimeout(() => approve.removeAttribute("disabled"), ARMING_MS);
    setChildren(
      approval,
      h("b", { class: "opnb-row" }, icon("warning"), asked.question),
      h("q", {}, asked.label),
      h(
        "div",
        { class: "opnb-row" },
        h("small", { class: "opnb-what opnb-muted" }, asked.word && `It says “${asked.word}”.`),
        button("Deny", () => answer(false)),
        approve,
      ),
    );
  });

  const reason = h("span");
  const note = h("input", { class: "opnb-input", "aria-label": "Note", placeholder: "A note for the agent" });
  const finish = async () => {
    if (await shell.ask("asks.finish_up", { note: note.value })) note.value = "";
    link.announce("trace.follow");
  };
  const begin = () => {
    link.send("drive.mode", { manual: true });
    stage.release();
    stage.live.querySelector("textarea")?.focus();
  };
  const take = button("Take control", begin, {
    kind: "opnb-primary",
    title: "Give the picture your keyboard",
  });
  const done = button("Finish up", finish);
  /** @param {boolean} taken The card leads with whichever step comes next. */
  const lead = (taken) => {
    take.hidden = taken;
    done.classList.toggle("opnb-primary", taken);
  };
  stage.live.addEventListener("focusin", () => lead(true));
  note.onkeydown = (event) => (event.key === "Enter" && !event.isComposing ? finish() : undefined);
  const handoff = h(
    "div",
    { class: "opnb-ask opnb-handoff", role: "alertdialog", "aria-label": "Take control", hidden: true },
    h("b", { class: "opnb-row" }, icon("pointer"), "Your turn"),
    reason,
    h("small", { class: "opnb-muted" }, "The agent sees nothing until you finish up."),
    note,
    h("div", { class: "opnb-row opnb-end" }, take, done),
  );
  link.watch("handoff", (why) => {
    handoff.hidden = why === null;
    reason.textContent = why;
    reason.hidden = !why;
    lead(!why);
  });
  stage.live.append(target);
  shell.desk.append(approval, handoff);
}
