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
  /** @param {object} news */
  const tell = (news) => report(news).catch(() => {});

  /** The select or input whose list, calendar or palette is open in a window of its own. */
  function openPicker() {
    let focused = document.activeElement;
    while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
    if (!CSS.supports("selector(:open)") || !focused?.matches("select:open, input:open")) return null;
    return getComputedStyle(focused).appearance === "base-select" ? null : focused;
  }

  /** @type {Element | null} */
  let picker = null;
  /** @type {HTMLOptionElement[]} */
  let options = [];

  function checkPicker() {
    const open = openPicker();
    if (open === picker) return;
    picker = open;
    if (!open) return void tell({ kind: "closed" });
    // No event says that it has closed.
    const timer = setInterval(() => (picker === open ? checkPicker() : clearInterval(timer)), 50);
    if (!(open instanceof HTMLSelectElement)) return void tell({ kind: "picker" });
    options = [...open.options].filter(
      (option) => !option.matches(":disabled") && getComputedStyle(option).display !== "none",
    );
    tell({
      kind: "select",
      message: open.ariaLabel || open.labels[0]?.firstChild?.textContent?.trim() || open.name,
      options: options.map((option) => option.label),
      default: open.selectedOptions[0]?.label ?? "",
    });
  }

  /** @param {number} index */
  report.choose = (index) => {
    const option = options[index];
    const select = option.closest("select");
    if (!select || option.selected) return;
    option.selected = true;
    select.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    select.dispatchEvent(new Event("change", { bubbles: true }));
  };
  report.isOpen = () => {
    checkPicker();
    return picker !== null;
  };

  for (const type of ["mousedown", "mouseup", "keydown", "keyup", "touchend", "click"]) {
    // One picker may have just closed, and the next opens after the page's handlers have had their say.
    const check = () => {
      checkPicker();
      setTimeout(checkPicker);
    };
    addEventListener(type, check, { capture: true, passive: true });
  }

  // Chromium's own dialogs for these would hold the page until a person closed them.
  if (hidden) {
    window.print = () => void tell({ kind: "print" });
    Reflect.get(window, "navigation")?.addEventListener("navigate", (/** @type {any} */ event) => {
      if (ownSchemes.includes(event.destination.url.split(":")[0])) return;
      event.preventDefault();
      tell({ kind: "external", message: event.destination.url });
    });
  }

  if (window !== window.top) return;
  let shown = "";
  function checkHead() {
    /** @type {HTMLLinkElement | null} */
    const icon = document.querySelector("link[rel~=icon i][href]");
    const news = { kind: "head", icon: icon?.href ?? "" };
    if (shown === document.title + news.icon) return;
    shown = document.title + news.icon;
    tell(news);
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
