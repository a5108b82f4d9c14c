/**
 * Runs in every frame, and reports what no picture of the page shows.
 *
 * @param {string} binding The name of the global function that carries a report to Python.
 * @param {boolean} hidden Whether the browser has no window that a person could see.
 */
// biome-ignore lint/correctness/noUnusedVariables: Python appends the call.
function watchPage(binding, hidden) {
  const report = Reflect.get(window, binding);
  if (!report || report.choose) return;
  /** @param {object} news */
  const tell = (news) => report(news).catch(() => {});

  /** @type {HTMLSelectElement | null} */
  let dropdown = null;

  function openDropdown() {
    let focused = document.activeElement;
    while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
    if (!(focused instanceof HTMLSelectElement) || !CSS.supports("selector(:open)")) return null;
    // A select with this appearance draws its list in the page, where it can be seen and clicked.
    const drawnInPage = getComputedStyle(focused).appearance === "base-select";
    return focused.matches(":open") && !drawnInPage ? focused : null;
  }

  /** @type {HTMLOptionElement[]} */
  let options = [];

  function checkDropdown() {
    const open = openDropdown();
    if (open === dropdown) return;
    dropdown = open;
    if (!open) return void tell({ kind: "closed" });
    options = [...open.options].filter(
      (option) => !option.matches(":disabled") && getComputedStyle(option).display !== "none",
    );
    tell({
      kind: "select",
      message: open.ariaLabel || open.labels[0]?.firstChild?.textContent?.trim() || open.name,
      options: options.map((option) => option.label),
      default: open.selectedOptions[0]?.label ?? "",
    });
    // No event says that the list has closed.
    const timer = setInterval(() => (dropdown === open ? checkDropdown() : clearInterval(timer)), 50);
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
  report.isOpen = () => openDropdown() !== null;

  for (const type of ["mousedown", "mouseup", "keydown", "keyup", "touchend", "click"]) {
    // The list opens after the page's handlers have had their say.
    addEventListener(type, () => setTimeout(checkDropdown), { capture: true, passive: true });
  }

  // The print preview would hold the page until a person closed it.
  if (hidden) window.print = () => void tell({ kind: "print" });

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
