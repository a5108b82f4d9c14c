// What a page asks outside its picture: dialogs, sign-ins, lists, pickers and file choosers.

import { button, div, focusedElement, h, hidden, setChildren, span } from "../../front/dom.js";

/**
 * @typedef {object} Prompt
 * @property {string} kind
 * @property {string} message
 * @property {string} default
 * @property {string[]} options
 * @property {string[]} groups The heading above each option, or "".
 * @property {boolean} multiple
 */

const MOST_SUGGESTIONS = 100;
/** Well under the size of message that a Jupyter server accepts. */
const CHUNK_BYTES = 1 << 20;

/** @type {Record<string, string>} Each is also a type of `<input>`. */
const PICKERS = {
  date: "Choose a date",
  time: "Choose a time",
  "datetime-local": "Choose a date and time",
  month: "Choose a month",
  week: "Choose a week",
  color: "Choose a colour",
};

/** @type {Record<string, string>} */
const TITLES = {
  ...PICKERS,
  beforeunload: "Leave this page?",
  username: "Sign in",
  password: "Sign in",
  select: "Choose an option",
  file: "The page asks for a file",
};

/** @type {Record<string, string>} */
const VERBS = { beforeunload: "Leave", username: "Next", password: "Sign in" };

/** @param {Shell} shell */
export function pagePrompts(shell) {
  const { link, stage } = shell;
  // To JupyterLab, a letter typed on a list or a button is a command that changes the cell.
  const cover = h("div", { class: "opnb-cover", hidden: true, "data-lm-suppress-shortcuts": "true" });
  const suggestions = hidden(div("opnb-card opnb-suggestions"));
  const focusCard = () =>
    /** @type {HTMLElement | null} */ (cover.querySelector("input, select, .opnb-primary"))?.focus({
      preventScroll: true,
    });
  // A press here must not give the focus to the notebook, or take it from the page's field.
  for (const area of [cover, suggestions]) {
    area.addEventListener("mousedown", (event) => {
      event.stopPropagation();
      if (event.target instanceof Element && event.target.closest("input, select, p")) return;
      event.preventDefault();
      if (area === cover) focusCard();
      const kind = link.state.prompt?.kind;
      if (event.target === cover && (kind === "select" || kind in PICKERS)) link.send("prompt.dismiss");
    });
  }
  stage.el.append(cover, suggestions);

  link.watch("prompt", (/** @type {Prompt | null} */ prompt) => {
    const steering = stage.el.contains(focusedElement());
    const suggested = prompt?.kind === "suggestions" ? prompt : null;
    const asked = suggested ? null : prompt;
    cover.hidden = !asked;
    suggestions.hidden = !suggested;
    setChildren(cover, asked && card(shell, asked));
    setChildren(suggestions, ...(suggested ? suggestionList(link, suggested) : []));
    if (steering && asked) focusCard();
    else if (steering) stage.live.querySelector("textarea")?.focus({ preventScroll: true });
  });
}

/** Suggestions leave the keys with the page, since typing narrows them.
 * @param {Link} link
 * @param {Prompt} prompt
 */
function suggestionList(link, { options }) {
  const choices = options
    .slice(0, MOST_SUGGESTIONS)
    .map((label) => button(label, () => link.send("prompt.answer", { values: [label] })));
  return [
    span("opnb-muted", "Suggestions"),
    h("div", { role: "group", "aria-label": "Suggestions" }, ...choices),
  ];
}

/** @param {Prompt} prompt */
function optionList({ options, groups, default: given }) {
  const rows = options.length + new Set(groups.filter(Boolean)).size;
  const list = h("select", {
    class: "opnb-input",
    "aria-label": "Options",
    size: Math.max(2, Math.min(8, rows)),
  });
  /** @type {HTMLElement} */
  let parent = list;
  for (const [index, label] of options.entries()) {
    const group = groups[index];
    if (group !== groups[index - 1])
      parent = group ? list.appendChild(h("optgroup", { label: group })) : list;
    const prefix = `${group} > `;
    const text = label.startsWith(prefix) ? label.slice(prefix.length) : label;
    parent.append(h("option", { selected: label === given }, text));
  }
  return list;
}

/** @param {Shell} shell @param {Prompt} prompt */
function card(shell, prompt) {
  const { link } = shell;
  const { kind, message, default: given, multiple } = prompt;
  /** @param {unknown[]} values */
  const answer = (...values) => link.send("prompt.answer", { values });
  const dismiss = () => link.send("prompt.dismiss");
  /** @type {HTMLElement | null} */
  let field = null;
  /** @type {() => unknown} */
  let accept = () => answer();

  if (kind in PICKERS || ["prompt", "username", "password"].includes(kind)) {
    const type = kind in PICKERS || kind === "password" ? kind : "text";
    const input = h("input", {
      class: "opnb-input",
      type,
      "aria-label": "Answer",
      value: given,
      autocomplete: "off",
    });
    // A date that is half typed reads as empty, which would clear the page's field.
    [field, accept] = [input, () => (input.validity.badInput ? input.reportValidity() : answer(input.value))];
  } else if (kind === "select") {
    const list = optionList(prompt);
    [field, accept] = [list, () => list.selectedIndex >= 0 && answer(list.selectedIndex)];
    list.onclick = ({ target }) => target instanceof HTMLOptionElement && accept();
  } else if (kind === "file") {
    const chooser = h("input", { type: "file", "aria-label": "File", multiple });
    const send = () => upload(link, [...(chooser.files ?? [])]).catch(link.report);
    [field, accept] = [chooser, send];
  }

  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    event.stopPropagation();
    if (event.key === "Escape") dismiss();
    if (event.key === "Enter" && event.target === field && kind !== "file" && !event.isComposing) {
      event.preventDefault();
      accept();
    }
  };
  const title = TITLES[kind] ?? "The page says";
  return h(
    "div",
    { class: "opnb-card", role: "dialog", "aria-label": title, tabindex: -1, onkeydown },
    h("strong", {}, title),
    message && h("p", {}, message),
    field,
    div(
      "opnb-row opnb-end",
      kind !== "alert" && button("Cancel", dismiss),
      button(VERBS[kind] ?? "OK", accept, { kind: "opnb-primary" }),
    ),
  );
}

/** The kernel may be on another computer, so the files themselves travel.
 * @param {Link} link
 * @param {File[]} files
 */
async function upload(link, files) {
  if (!files.length) return;
  const ids = [];
  for (const file of files) {
    const id = await link.request("prompt.new_file", { name: file.name });
    for (let at = 0; at < file.size; at += CHUNK_BYTES) {
      await link.request("prompt.append", { id }, [await file.slice(at, at + CHUNK_BYTES).arrayBuffer()]);
    }
    ids.push(id);
  }
  await link.request("prompt.give_files", { ids });
}
