// The driver, model and effort pickers, for the composer and for a task's form.

import { randomId } from "../../front/control-channel.js";
import { div, focusedElement, h, setChildren } from "../../front/dom.js";

/**
 * @typedef {object} Driver
 * @property {string} name
 * @property {string} label
 * @property {boolean} ready
 * @property {string} account Which login or key it uses, in words.
 * @property {string[]} models
 * @property {string[]} efforts
 * @typedef {{ driver: string, model: string, effort: string }} Choice
 */

/**
 * @param {string} noDriver The label for a choice with no driver.
 * @param {(choice: Choice) => void} onChange
 */
export function driverPicker(noDriver, onChange) {
  const id = `opnb-${randomId()}`;
  const driver = h("select", { "aria-label": "Driver", title: "Driver" });
  const model = h("input", { "aria-label": "Model", title: "Model", list: id, placeholder: "Model" });
  const models = h("datalist", { id });
  const effort = h("select", { "aria-label": "Effort", title: "Effort" });
  const account = h("small", { class: "opnb-muted opnb-account", hidden: true });
  const picked = () => ({ driver: driver.value, model: model.value, effort: effort.value });
  model.spellcheck = false;
  driver.onchange = () => onChange({ driver: driver.value, model: "", effort: "" });
  model.onchange = effort.onchange = () => onChange(picked());

  /** @param {Driver[]} drivers @param {Choice} choice */
  function show(drivers, choice) {
    const chosen = drivers.find(({ name }) => name === choice.driver);
    /** @param {string} label @param {boolean} ready */
    const group = (label, ready) => {
      const members = drivers.filter((each) => each.ready === ready);
      const options = members.map(({ name, label }) => new Option(label, name));
      return options.length > 0 && h("optgroup", { label }, ...options);
    };
    const unlisted = !chosen && new Option(choice.driver || noDriver, choice.driver);
    const efforts = new Set([...(chosen?.efforts ?? []), choice.effort, ""]);
    efforts.delete("");
    setChildren(driver, unlisted, group("Ready", true), group("Not set up", false));
    setChildren(models, ...(chosen?.models ?? []).map((name) => new Option(name)));
    setChildren(effort, new Option("Effort", ""), ...[...efforts].map((name) => new Option(name)));
    driver.value = choice.driver;
    effort.value = choice.effort;
    if (focusedElement() !== model) model.value = choice.model;
    model.hidden = !chosen?.ready;
    effort.hidden = !chosen?.ready || !chosen.efforts.length;
    account.hidden = !chosen?.account;
    account.textContent = `Using ${chosen?.account}`;
  }

  const element = div("opnb-row opnb-pickers", driver, model, models, effort);
  return { element, account, show, picked };
}
