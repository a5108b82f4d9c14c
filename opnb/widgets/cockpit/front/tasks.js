// Saved tasks: the launchpad, the Tasks panel, and the forms that save, run and delete one.

import { button, div, h, icon, setChildren, span, textButton } from "../../front/dom.js";
import { checkbox, dialog, field, input } from "./dialog.js";
import { driverPicker } from "./driver-picker.js";
import { schedulePicker } from "./schedule.js";
import { emptyNote } from "./trace-rows.js";

/**
 * @typedef {object} Task
 * @property {string} id
 * @property {string} name
 * @property {string} summary
 * @property {string} when
 * @property {boolean} paused
 * @property {Record<string, string | null>} variables
 */

/** @param {Shell} shell */
export function tasks(shell) {
  const { link } = shell;
  const launchpad = h("div", { class: "opnb-launchpad", role: "group", "aria-label": "Launchpad" });
  const list = div("opnb-list");
  /** @param {string} action @param {Task} task */
  const act = (action, task) => () => link.announce(`task.${action}`, task);

  /** @param {Task} task */
  const row = (task) =>
    h(
      "div",
      { class: "opnb-item opnb-task", title: task.summary },
      span(
        "opnb-what",
        h("b", {}, task.name),
        h("small", {}, task.summary),
        task.when && h("small", { class: "opnb-when" }, icon(task.paused ? "pause" : "clock"), task.when),
      ),
      h(
        "span",
        {},
        button(`Delete ${task.name}`, act("delete", task), { icon: "trash" }),
        button(`Edit ${task.name}`, act("edit", task), { icon: "edit" }),
        button(`Run ${task.name}`, act("run", task), { icon: "play" }),
      ),
    );

  link.watch("tasks", (state) => {
    /** @type {Task[]} */
    const saved = state?.tasks ?? [];
    const empty = state?.problem
      ? emptyNote("warning", "Tasks cannot be read", state.problem)
      : emptyNote(
          "save",
          "No saved tasks",
          "Save a prompt or a macro, to run it with one tap or on a schedule.",
        );
    setChildren(list, ...saved.map(row), !saved.length && empty);
    const tile = (/** @type {Task} */ task) =>
      textButton(task.name, "play", act("run", task), { title: task.summary });
    setChildren(launchpad, ...saved.map(tile));
  });
  link.watch("controls", ({ run, agent }) => launchpad.toggleAttribute("hidden", Boolean(run || agent)));

  link.on("task.run", (task) => run(shell, task));
  link.on("task.new", (which) => edit(shell, which));
  link.on("task.edit", ({ id }) => edit(shell, { id }));
  link.on("task.delete", ({ id, name }) =>
    dialog(
      shell,
      "Delete this task?",
      [h("p", {}, `“${name}” and its schedule go. Its past runs stay.`)],
      "Delete",
      () => link.request("tasks.delete", { id }),
    ),
  );
  const add = textButton("New task", "plus", () => edit(shell, { prompt: link.state.draft }));
  shell.composerArea.append(launchpad);
  shell.addPanel("Tasks", div("opnb-stack", list, div("opnb-row opnb-toolbar", add)));
}

/** @param {Shell} shell @param {Task} task */
function run(shell, { id, name, summary, variables }) {
  const inputs = Object.entries(variables).map(([name, value]) => input({ name, value, required: true }));
  const start = async () => {
    const values = Object.fromEntries(inputs.map(({ name, value }) => [name, value]));
    await shell.link.request("tasks.run", { id, variables: values });
    shell.link.announce("trace.follow");
  };
  const content = [h("p", { class: "opnb-muted" }, summary), ...inputs.map((each) => field(each.name, each))];
  if (inputs.length) dialog(shell, name, content, "Run", start);
  else start().catch(shell.link.report);
}

/** @param {Shell} shell @param {{ id?: string, prompt?: string, run?: string }} which */
async function edit(shell, which) {
  const form = await shell.ask("tasks.form", which);
  if (!form) return;
  const name = input({ value: form.name, required: true });
  const replace = checkbox("Replace the saved task");
  const jobs = Object.entries(form.jobs).map(([value, words]) => new Option(String(words), value));
  const job = h("select", { class: "opnb-input", "aria-label": "Runs", disabled: jobs.length < 2 }, ...jobs);
  const placeholder = "Bank {{count}} logs";
  const prompt = h(
    "textarea",
    { class: "opnb-input", "aria-label": "Prompt", rows: 3, placeholder },
    form.prompt,
  );
  const url = input({ value: form.url, placeholder: "The page on show", spellcheck: "false" });
  const sites = input({ value: form.sites, placeholder: "Any public site", spellcheck: "false" });
  const paused = checkbox("Pause the schedule", form.paused);
  const schedule = schedulePicker(shell.link, form.schedule, paused.element);
  const driver = driverField(shell, form, !which.id);
  const [promptField, sitesField] = [field("Prompt", prompt), field("Only on these sites", sites)];

  name.oninput = () => {
    replace.element.hidden = true;
    replace.box.checked = false;
  };
  job.onchange = () => {
    for (const part of [promptField, driver.element, sitesField]) part.hidden = job.value !== "prompt";
    // Until it is edited, the field follows its default.
    url.defaultValue = form.urls[job.value] ?? url.defaultValue;
    if (job.value === "prompt") driver.detect();
  };
  replace.element.hidden = true;
  job.value = form.job;
  job.dispatchEvent(new Event("change"));

  const save = () =>
    shell.link
      .request("tasks.save", {
        form: form.form,
        name: name.value,
        replace: replace.box.checked,
        job: job.value,
        prompt: prompt.value,
        url: form.url === null ? null : url.value,
        sites: sites.value,
        schedule: schedule.picked(),
        paused: paused.box.checked,
        ...driver.picked(),
      })
      .catch((error) => {
        if (error.name === "NameTaken") replace.element.hidden = false;
        throw error;
      });
  const content = [
    div("opnb-fields", field("Name", name), (jobs.length > 1 || form.job !== "prompt") && field("Runs", job)),
    promptField,
    driver.element,
    div("opnb-fields", form.url !== null && field("Start page", url), sitesField),
    schedule.element,
    form.where && span("opnb-muted opnb-where", form.where),
    replace.element,
  ];
  dialog(shell, which.id ? "Edit task" : "New task", content, "Save", save);
}

/**
 * @param {Shell} shell
 * @param {import("./driver-picker.js").Choice} choice
 * @param {boolean} isNew A new task takes the composer's driver, once the drivers have been found.
 */
function driverField({ link }, choice, isNew) {
  let { drivers } = link.state.drivers;
  const picker = driverPicker("The composer’s", (picked) => {
    choice = picked;
    picker.show(drivers, choice);
  });
  const detect = async () => {
    const found = await link.request("chat.detect").catch(() => link.state.drivers);
    drivers = found.drivers;
    picker.show(drivers, isNew && !choice.driver ? found.choice : picker.picked());
  };
  picker.show(drivers, choice);
  const element = div("opnb-field", h("span", {}, "Agent"), picker.element, picker.account);
  return { element, detect, picked: picker.picked };
}
