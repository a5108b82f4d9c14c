// A person's keys, pastes and composed text. An unseen text area has the focus, since only one of those is
// given pastes, input methods and a phone's keyboard.

import { button, h } from "../../front/dom.js";

const COMPOSING = ["Dead", "Process", "Unidentified", "AltGraph"];
const APPLE = /Mac|iPhone|iPad/.test(navigator.userAgent);

/**
 * @param {import("./shell.js").Shell} shell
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
  /** @type {Map<string, object>} */
  const held = new Map();
  /** After a copy on the surface, a paste means its clipboard and not this computer's. */
  let copiedThere = false;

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

  area.addEventListener("keydown", (event) => {
    const { key, code } = event;
    if (!steers()) return;
    event.stopPropagation();
    if (event.isComposing || COMPOSING.includes(key)) return;
    const shortcut = (event.ctrlKey || event.metaKey) && !event.altKey ? key.toLowerCase() : "";
    if (shortcut === "v" && !copiedThere) return;
    event.preventDefault();
    copiedThere ||= shortcut === "c" || shortcut === "x";
    if (key === "Escape" && event.shiftKey) {
      /** @type {HTMLElement | null} */ (shell.safety.querySelector(".opnb-stop"))?.focus();
    } else if (key.length === 1 && (event.getModifierState("AltGraph") || (APPLE && event.altKey))) {
      // These modifiers chose the character, and would make it a shortcut on the surface.
      type(key);
    } else {
      const press = { type: "key", key, code, apple: APPLE };
      held.set(code || key, { ...press, down: false });
      send({ ...press, down: true });
    }
  });
  area.addEventListener("keyup", (event) => {
    const release = held.get(event.code || event.key);
    event.stopPropagation();
    // macOS reports no release of a key that was let go while Command was down.
    if (event.key === "Meta") releaseAll();
    else if (release && held.delete(event.code || event.key)) send(release);
  });
  area.addEventListener("paste", (event) => {
    event.preventDefault();
    event.stopPropagation();
    type(event.clipboardData?.getData("text/plain") ?? "");
  });
  area.addEventListener(
    "input",
    (event) => /** @type {InputEvent} */ (event).isComposing || type(area.value),
  );
  area.addEventListener("compositionend", () => type(area.value));
  area.addEventListener("blur", () => {
    copiedThere = false;
    releaseAll();
  });

  shell.stage.live.append(area);
  shell.footer.append(
    button("Show keyboard", () => area.focus(), { icon: "keyboard", kind: "opnb-touch-only" }),
  );
  return area;
}
