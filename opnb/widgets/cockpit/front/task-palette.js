// The list of saved tasks that a leading "/" opens in the composer.

import { randomId } from "../../front/control-channel.js";
import { div, h, hidden, setChildren, span } from "../../front/dom.js";

/** @typedef {import("./tasks.js").Task} Task */

/**
 * @param {Shell} shell
 * @param {HTMLTextAreaElement} text
 * @param {(value: string) => void} write
 */
export function palette({ link }, text, write) {
  const id = `opnb-${randomId()}`;
  const list = h("div", { class: "opnb-list", id, role: "listbox", "aria-label": "Saved tasks" });
  const keys = [
    ["Enter", "run"],
    ["Tab", "edit"],
    ["Del", "delete"],
  ].flatMap(([key, action]) => [h("kbd", {}, key), action]);
  const legend = h("small", {}, ...keys);
  const element = hidden(div("opnb-palette", list, legend));
  /** @type {Task[]} */
  let found = [];
  let at = 0;
  let query = "";
  /** Escape closes it until the "/" is gone, so that a message can begin with one. */
  let dismissed = false;

  /** @param {string} action @param {Task} task */
  function act(action, task) {
    write("");
    link.announce(`task.${action}`, task);
  }

  function update() {
    dismissed &&= text.value.startsWith("/");
    element.hidden = dismissed || !/^\/[^\n]*$/.test(text.value);
    if (query !== text.value) at = 0;
    query = text.value;
    const words = query.slice(1).toLowerCase().split(" ");
    /** @param {string} where */
    const holds = (where) => words.every((word) => where.toLowerCase().includes(word));
    found = /** @type {Task[]} */ (element.hidden ? [] : (link.state.tasks?.tasks ?? []))
      .filter((task) => holds(`${task.name} ${task.summary}`))
      .sort((one, other) => Number(holds(other.name)) - Number(holds(one.name)));
    at = Math.max(0, Math.min(at, found.length - 1));
    const options = found.map((task, index) =>
      h(
        "div",
        {
          class: "opnb-item",
          id: `${id}-${index}`,
          role: "option",
          "aria-selected": String(index === at),
          onmousedown: (/** @type {Event} */ event) => event.preventDefault(),
          onclick: () => act("run", task),
        },
        span("opnb-what", h("b", {}, task.name), h("small", {}, task.summary)),
      ),
    );
    const none =
      query.length > 1
        ? "No saved task matches. Enter sends this as a message."
        : "No saved tasks yet. Make one under Tasks.";
    legend.hidden = !found.length;
    setChildren(list, ...options, !found.length && h("p", { class: "opnb-aside" }, none));
    text.setAttribute("aria-activedescendant", options[at]?.id ?? "");
    options[at]?.scrollIntoView({ block: "nearest" });
  }

  /** Whether the key was for the palette. @param {KeyboardEvent} event */
  function takes(event) {
    if (element.hidden || event.shiftKey) return false;
    const move = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
    const atEnd = text.selectionStart === text.value.length;
    const action = { Enter: "run", Tab: "edit", Delete: atEnd && "delete" }[event.key];
    if (event.key === "Escape") {
      dismissed = true;
      write(query === "/" ? "" : query);
    } else if (!found.length) return false;
    else if (action) act(action, found[at]);
    else if (move === undefined) return false;
    else {
      at = (at + move) % found.length;
      update();
    }
    event.preventDefault();
    return true;
  }

  text.setAttribute("aria-controls", id);
  link.watch("tasks", update);
  return { element, update, takes, blocksSending: () => found.length > 0 || query === "/" };
}
