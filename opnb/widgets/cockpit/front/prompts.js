// What a page asks outside its picture: dialogs, drop-down lists and file choosers.

import { button, h } from "../../front/dom.js";

/** @typedef {{ kind: string, message: string, default: string, options: string[], multiple: boolean }} Prompt */

/** Well under the size of message that a Jupyter server accepts. */
const CHUNK_BYTES = 1 << 20;

/** @type {Record<string, string>} */
const TITLES = {
  beforeunload: "Leave this page?",
  select: "Choose an option",
  file: "The page asks for a file",
};

/** @param {import("./shell.js").Shell} shell */
export function prompts(shell) {
  const cover = h("div", { class: "opnb-cover", hidden: true });
  shell.stage.el.append(cover);
  shell.link.watch("prompt", (/** @type {Prompt | null} */ prompt) => {
    const steering = shell.stage.el.contains(document.activeElement);
    cover.hidden = !prompt;
    cover.replaceChildren(prompt ? card(shell, prompt) : "");
    if (!steering) return;
    const next = prompt
      ? cover.querySelector("input, select, .opnb-primary")
      : shell.stage.live.querySelector("textarea");
    /** @type {HTMLElement | null} */ (next)?.focus({ preventScroll: true });
  });
}

/** @param {import("./shell.js").Shell} shell @param {Prompt} prompt */
function card(shell, { kind, message, default: given, options, multiple }) {
  const { link } = shell;
  /** @param {unknown[]} values */
  const answer = (...values) => link.send("prompt.answer", { values });
  const dismiss = () => link.send("prompt.dismiss");
  /** @type {HTMLElement | null} */
  let field = null;
  /** @type {() => unknown} */
  let accept = () => answer();

  if (kind === "prompt") {
    const text = h("input", { class: "opnb-input", "aria-label": "Answer", value: given });
    [field, accept] = [text, () => answer(text.value)];
  } else if (kind === "select") {
    const choices = options.map((label) => h("option", { selected: label === given }, label));
    const list = h(
      "select",
      { class: "opnb-input", "aria-label": "Options", size: Math.min(8, options.length + 1) },
      ...choices,
    );
    [field, accept] = [list, () => list.selectedIndex >= 0 && answer(list.selectedIndex)];
    list.ondblclick = accept;
  } else if (kind === "file") {
    const chooser = h("input", { type: "file", "aria-label": "File", multiple });
    const send = () =>
      upload(link, [...(chooser.files ?? [])]).catch((error) => shell.toast(error.message, "warning"));
    [field, accept] = [chooser, send];
  }

  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key === "Escape") dismiss();
    if (event.key === "Enter" && event.target === field && kind !== "file" && !event.isComposing) accept();
  };
  const title = TITLES[kind] ?? "The page says";
  return h(
    "div",
    { class: "opnb-card", role: "dialog", "aria-label": title, onkeydown },
    h("strong", {}, title),
    message && h("p", {}, message),
    field,
    h(
      "div",
      { class: "opnb-row opnb-end" },
      kind !== "alert" && button("Cancel", dismiss),
      button(kind === "beforeunload" ? "Leave" : "OK", accept, { kind: "opnb-primary" }),
    ),
  );
}

/** The kernel may be on another computer, so the files themselves travel.
 * @param {import("../../front/link.js").Link} link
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
