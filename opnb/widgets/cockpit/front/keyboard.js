// A person's keys, pastes and composed text. An unseen text area has the focus, since only one of those is
// given pastes, input methods and a phone's keyboard.

import { button, h } from "../../front/dom.js";

const COMPOSING = ["Dead", "Process", "Unidentified", "AltGraph"];
const MODIFIERS = ["Control", "Alt", "Shift", "Meta"];
const APPLE = /Mac|iPhone|iPad/.test(navigator.userAgent);

/**
 * @param {Shell} shell
 * @param {(...events: object[]) => unknown} send
 * @param {() => boolean} steers
 */
export function keyboard(shell, send, steers) {
  const area = h("textarea", {
    class: "opnb-keys",
    "aria-label": "Keyboard for the screen. Shift+Escape leaves.",
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: "false",
  });
  /** @type {Map<string, { key: string }>} Each held key's release, by its code or else its name. */
  const held = new Map();
  /** @type {KeyboardEvent | null} A Ctrl+V whose paste event is still to come. */
  let pasteKey = null;
  /** Python pastes the surface's own clipboard if that has changed since the keyboard came here. */
  let arrived = false;
  const noteArrival = () => {
    if (!arrived) send({ type: "focus" });
    arrived = true;
  };

  const releaseAll = () => {
    if (held.size) send(...[...held.values()].reverse());
    held.clear();
  };
  /** @param {string} text */
  const type = (text) => {
    area.value = "";
    if (!text || !steers()) return;
    releaseAll();
    send({ type: "text", text });
  };

  /** @param {string} key @param {string} code @param {string} id @param {object} [more] */
  const press = (key, code, id, more) => {
    const release = { type: "key", key, code, apple: APPLE, down: false };
    held.set(id, release);
    send({ ...release, down: true, ...more });
  };
  /** A modifier that went down before the click gave the focus still belongs to that click.
   * @param {PointerEvent} event
   */
  const focusBy = (event) => {
    area.focus({ preventScroll: true });
    noteArrival();
    const known = [...held.values()].map(({ key }) => key);
    for (const key of MODIFIERS) {
      if (event.getModifierState(key) && !known.includes(key)) press(key, `${key}Left`, key);
    }
  };

  area.addEventListener("keydown", (event) => {
    const { key, code } = event;
    if (key === "Escape" && event.shiftKey) {
      /** @type {HTMLElement | null} */ (shell.stopArea.querySelector(".opnb-stop"))?.focus();
      return event.preventDefault();
    }
    if (!steers()) return;
    event.stopPropagation();
    if (event.isComposing || COMPOSING.includes(key)) return;
    noteArrival();
    pasteKey = (event.ctrlKey || event.metaKey) && !event.altKey && key.toLowerCase() === "v" ? event : null;
    if (pasteKey) return;
    event.preventDefault();
    if (key.length === 1 && (event.getModifierState("AltGraph") || (APPLE && event.altKey))) {
      // These modifiers chose the character, and would make it a shortcut on the surface.
      type(key);
    } else {
      press(key, code, code || key, { time: event.timeStamp });
    }
  });
  area.addEventListener("keyup", (event) => {
    const id = held.has(event.code) ? event.code : event.key;
    const release = held.get(id);
    event.stopPropagation();
    // macOS reports no release of a key that was let go while Command was down.
    if (event.key === "Meta") releaseAll();
    else if (release && held.delete(id)) send({ ...release, time: event.timeStamp });
  });
  area.addEventListener("paste", (event) => {
    event.preventDefault();
    event.stopPropagation();
    const paste = event.clipboardData?.getData("text/plain") ?? "";
    if (pasteKey) press(pasteKey.key, pasteKey.code, pasteKey.code || pasteKey.key, { paste });
    else type(paste);
    pasteKey = null;
  });
  area.addEventListener(
    "input",
    (event) => /** @type {InputEvent} */ (event).isComposing || type(area.value),
  );
  area.addEventListener("compositionend", () => type(area.value));
  area.addEventListener("blur", () => {
    arrived = false;
    releaseAll();
  });

  shell.stage.live.append(area);
  shell.footer.append(
    button("Show keyboard", () => area.focus(), { icon: "keyboard", kind: "opnb-touch-only" }),
  );
  return { area, focusBy };
}
