// The schedule picker. Python turns its choices into cron, and says when that would run.

import { button, div, h, setChildren, span } from "../../front/dom.js";
import { field, input } from "./dialog.js";

const REPEATS = {
  never: "Never",
  quarter: "Every 15 minutes",
  hourly: "Every hour",
  daily: "Every day",
  weekly: "On chosen days",
  monthly: "Every month",
  cron: "Cron expression",
};
const DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/**
 * @param {Link} link
 * @param {{ repeat: string, time: string, days: number[], day: number, minute: number, cron: string, timezone: string }} given
 * @param {HTMLElement} pause
 */
export function schedulePicker(link, given, pause) {
  const options = Object.entries(REPEATS).map(([value, name]) => new Option(name, value));
  const repeat = h("select", { class: "opnb-input", "aria-label": "Repeat" }, ...options);
  const time = input({ type: "time", value: given.time });
  const day = input({ type: "number", min: 1, max: 31, value: given.day });
  const minute = input({ type: "number", min: 0, max: 59, value: given.minute });
  const cron = input({ value: given.cron, placeholder: "30 6 * * 1-5", spellcheck: "false" });
  const days = new Set(given.days);
  const toggles = [1, 2, 3, 4, 5, 6, 0].map((number) => {
    const onclick = () => {
      if (!days.delete(number)) days.add(number);
      toggle.ariaPressed = String(days.has(number));
      update();
    };
    const toggle = button(DAYS[number], onclick, { text: DAYS[number].slice(0, 2) });
    toggle.ariaPressed = String(days.has(number));
    return toggle;
  });
  const week = div("opnb-row opnb-week", ...toggles);
  /** @type {[HTMLElement, string][]} Each part, and the repeats that need it. */
  const parts = [
    [field("Day", day), "monthly"],
    [field("Time", time), "daily weekly monthly"],
    [field("Minute", minute), "hourly"],
    [field("Cron", cron), "cron"],
    [week, "weekly"],
  ];
  const preview = h("div", { class: "opnb-preview", role: "status", "aria-label": "Next runs" });
  const picked = () => ({
    repeat: repeat.value,
    time: time.value,
    days: [...days],
    day: day.value,
    minute: minute.value,
    cron: cron.value,
    timezone: given.timezone,
  });

  // Answers come in the order of their questions, so the last one shown is the right one.
  function update() {
    for (const [part, repeats] of parts) part.hidden = !repeats.includes(repeat.value);
    preview.hidden = pause.hidden = repeat.value === "never";
    link.request("tasks.preview", picked()).then(
      ({ words, next }) => setChildren(preview, h("b", {}, words), next),
      (error) => setChildren(preview, span("opnb-problem", error.message)),
    );
  }

  repeat.value = given.repeat;
  update();
  const children = [field("Repeat", repeat), ...parts.map(([part]) => part), preview, pause];
  return { element: h("div", { class: "opnb-fields opnb-schedule", oninput: update }, ...children), picked };
}
