/**
 * Runs in every frame, and reports what no picture of the page shows.
 *
 * @param {string} binding The name of the global function that carries a report to Python.
 * @param {boolean} hidden Whether the browser has no window that a person could see.
 * @param {string[]} ownSchemes The URL schemes that the browser opens by itself.
 */
// biome-ignore lint/correctness/noUnusedVariables: Python appends the call.
function watchPage(binding, hidden, ownSchemes) {
  const report = Reflect.get(window, binding);
  if (!report || report.choose) return;
  /** @param {object} message */
  const send = (message) => report(message).catch(() => {});

  watchPickers(report, send);
  watchClipboard(send);
  if (hidden) hideLockJump(send);

  // Chromium's own dialogs for these would hold the page until a person closed them.
  if (hidden) {
    window.print = () => void send({ kind: "print" });
    Reflect.get(window, "navigation")?.addEventListener("navigate", (/** @type {any} */ event) => {
      if (ownSchemes.includes(event.destination.url.split(":")[0])) return;
      event.preventDefault();
      send({ kind: "external", message: event.destination.url });
    });
  }

  if (window !== window.top) return;
  let shown = "";
  function checkHead() {
    /** @type {HTMLLinkElement | null} */
    const icon = document.querySelector("link[rel~=icon i][href]");
    const message = { kind: "head", icon: icon?.href ?? "" };
    if (shown === document.title + message.icon) return;
    shown = document.title + message.icon;
    send(message);
  }
  function watchHead() {
    const changes = { subtree: true, childList: true, characterData: true, attributeFilter: ["href"] };
    if (document.head) new MutationObserver(checkHead).observe(document.head, changes);
    shown = "\n";
    checkHead();
  }
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", watchHead);
  else watchHead();
}

/**
 * Lists, calendars and palettes open in windows of their own, which input cannot reach.
 * @param {any} api Gains the functions by which Python answers them.
 * @param {(message: object) => void} send
 */
function watchPickers(api, send) {
  /** @type {HTMLSelectElement | HTMLInputElement | null} The field last reported. It is kept for `choose`. */
  let field = null;
  /** @type {HTMLOptionElement[]} */
  let options = [];
  let reported = "";
  let suggesting = false;
  let timer = 0;
  // React ignores a change made through the setter that it puts on the element.
  const setValue = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value")?.set;

  function focusedField() {
    let focused = document.activeElement;
    while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
    return focused instanceof HTMLSelectElement || focused instanceof HTMLInputElement ? focused : null;
  }

  /** @param {HTMLSelectElement} select */
  function describeDropdown(select) {
    options = [...select.options].filter(
      (option) => !option.matches(":disabled") && getComputedStyle(option).display !== "none",
    );
    const groups = options.map((option) => option.closest("optgroup")?.label ?? "");
    // A label that is in two groups would not say which is meant.
    const groupOf = new Map(options.map(({ label }, index) => [label, groups[index]]));
    const shared = new Set(
      options.filter(({ label }, at) => groupOf.get(label) !== groups[at]).map((o) => o.label),
    );
    const labels = options.map(({ label }, at) =>
      groups[at] && shared.has(label) ? `${groups[at]} > ${label}` : label,
    );
    const chosen = select.selectedOptions[0];
    return {
      kind: "select",
      options: labels,
      groups,
      default: labels[options.indexOf(chosen)] ?? chosen?.label,
    };
  }

  /** No selector matches an open `<datalist>`, so this follows Chromium's rule for what it suggests.
   * @param {HTMLInputElement} input
   */
  function describeSuggestions(input) {
    if (!suggesting || input.readOnly || !/^(text|search|url|tel|email|number)$/.test(input.type))
      return null;
    const typed = input.value.toLowerCase();
    options = [...(input.list?.options ?? [])].filter(
      ({ disabled, value, label }) =>
        !disabled && value && `${value}\n${label}`.toLowerCase().includes(typed),
    );
    return options.length ? { kind: "suggestions", options: options.map(({ value }) => value) } : null;
  }

  /** @param {HTMLSelectElement | HTMLInputElement} focused */
  function describe(focused) {
    const open = CSS.supports("selector(:open)") && focused.matches(":open");
    if (focused instanceof HTMLSelectElement) {
      return open && getComputedStyle(focused).appearance !== "base-select"
        ? describeDropdown(focused)
        : null;
    }
    const picks = /^(date|time|month|week|color)/.test(focused.type);
    return open && picks ? { kind: focused.type, default: focused.value } : describeSuggestions(focused);
  }

  function check() {
    const focused = focusedField();
    // What is open keeps the description that it opened with, but suggestions follow the typing.
    const stillOpen = reported && focused === field && !suggesting && focused?.matches(":open");
    if (stillOpen) return;
    const message = focused && describe(focused);
    const label =
      message && (focused.ariaLabel || focused.labels?.[0]?.firstChild?.textContent?.trim() || focused.name);
    const summary = message ? JSON.stringify([label, message]) : "";
    if (summary === reported && (!message || focused === field)) return;
    reported = summary;
    clearInterval(timer);
    if (!message) return send({ kind: "closed" });
    field = focused;
    // No event says that it has closed.
    timer = setInterval(check, 50);
    send({ ...message, message: label });
  }

  api.isOpen = () => {
    check();
    return reported !== "";
  };
  api.coversPage = () => api.isOpen() && field?.matches(":open");
  api.hideSuggestions = () => {
    suggesting = false;
    check();
  };
  /** @param {string} value */
  api.problemWith = (value) => {
    const copy = /** @type {HTMLInputElement} */ (field?.cloneNode());
    copy.required = false;
    copy.value = value;
    // A malformed date becomes empty, and a malformed colour black.
    if (copy.type === "color" ? !/^#[0-9a-f]{6}$/i.test(value) : value && !copy.value)
      return "It is malformed.";
    return copy.validity.rangeUnderflow || copy.validity.rangeOverflow ? copy.validationMessage : "";
  };
  /** @param {string | number} choice A value, or an index into the options. */
  api.choose = (choice) => {
    if (typeof choice === "number" && field instanceof HTMLSelectElement) {
      if (options[choice].selected) return;
      options[choice].selected = true;
    } else setValue?.call(field, typeof choice === "number" ? options[choice].value : choice);
    field?.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    field?.dispatchEvent(new Event("change", { bubbles: true }));
  };

  /** @param {Event} event */
  function onEvent(event) {
    const key = event.type === "keydown" ? /** @type {KeyboardEvent} */ (event).key : "";
    const target = event.composedPath()[0];
    if (event.type === "focusout" || ["Enter", "Escape"].includes(key)) suggesting = false;
    else if (event.isTrusted && target instanceof HTMLInputElement && target.hasAttribute("list")) {
      // Choosing from Chromium's own list makes an input event with no type.
      if (event.type === "input") suggesting = Boolean(/** @type {InputEvent} */ (event).inputType);
      else suggesting ||= event.type === "click" || key === "ArrowDown";
    }
    // One picker may have just closed, and the next opens after the page's handlers have run.
    check();
    setTimeout(check);
  }
  for (const type of ["mousedown", "mouseup", "keydown", "keyup", "touchend", "click", "input", "focusout"]) {
    addEventListener(type, onEvent, { capture: true, passive: true });
  }
}

/** @param {(message: object) => void} send */
function watchClipboard(send) {
  const copied = () => send({ kind: "copied" });
  // Ctrl+C with nothing selected fires the event too, and copies nothing unless the page supplies the data.
  /** @param {ClipboardEvent} event */
  const onCopy = (event) => (event.defaultPrevented || String(getSelection())) && copied();
  addEventListener("copy", onCopy);
  addEventListener("cut", onCopy);
  navigator.clipboard?.addEventListener("clipboardchange", copied);
}

/**
 * On a screen, Chromium answers a pointer lock by moving its pointer to the middle, and measures the next
 * move from there. So Python moves it back, with an event that it marks and that the page never sees.
 * @param {(message: object) => void} send
 */
function hideLockJump(send) {
  const MARKING_TWIST = 359;
  let marked = false;
  /** @param {MouseEvent} event Each pointermove is followed by its mousemove. */
  function onMove(event) {
    if (event instanceof PointerEvent) marked = event.twist === MARKING_TWIST;
    if (marked) event.stopImmediatePropagation();
  }
  addEventListener("pointermove", onMove, true);
  addEventListener("mousemove", onMove, true);
  addEventListener("pointerlockchange", () => document.pointerLockElement && send({ kind: "locked" }), true);
}
