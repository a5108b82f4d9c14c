/**
 * Runs in a page or frame, and says what a click or a key would activate.
 * The answer is an iframe to ask in its turn, or labels. `pixels` means that only OCR can tell.
 * @param {{point?: number[], key?: string, shift?: boolean, element?: Element}} ask
 */
// biome-ignore lint/correctness/noUnusedVariables: Python appends the call.
function describeControl({ point, key, shift, element }) {
  const BUTTON = "button, [role=button], input:is([type=submit], [type=button], [type=image])";
  const ROLES = "link menuitem menuitemcheckbox menuitemradio option tab switch checkbox radio".split(" ");
  const CONTROL = `${BUTTON}, a[href], area, input, summary, label, ${ROLES.map((role) => `[role=${role}]`)}`;
  const PRESSED_TYPES = ["submit", "button", "image", "reset", "checkbox", "radio", "file"];
  const SHORT_WORDS = 6;
  const LONGEST = 2000;
  const ICON_ATTRIBUTES = ["class", "href", "xlink:href", "src", "data-icon", "data-testid"];
  const ICONS = {
    "🗑": "trash|trashcan|delete|bin",
    "📤": "send|paper.?(air)?plane",
    "💳": "pay|credit.?card",
  };

  /** @param {any} node */
  const parent = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;
  /** @param {any} node */
  const isField = (node) =>
    !node.matches(BUTTON) &&
    (node.isContentEditable ||
      node.matches("textarea, select") ||
      (node.matches("input") && !PRESSED_TYPES.includes(node.type)));
  /** @param {string} text */
  const isShort = (text) => text.trim().split(/\s+/).length <= SHORT_WORDS;

  /** What a node shows or says, through shadow roots and slots. @param {any} node @returns {string} */
  function content(node, hiddenToo = false) {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches("script, style, select, textarea")) return "";
    if (node.matches("svg title")) return ` ${node.textContent} `;
    const { display } = getComputedStyle(node);
    if (display === "none" && !hiddenToo) return "";
    const slotted = node.assignedNodes?.() ?? [];
    /** @type {Node[]} */
    const children = slotted.length ? slotted : [...(node.shadowRoot ?? node).childNodes];
    const [before, after] = ["::before", "::after"].map(
      (part) => getComputedStyle(node, part).content.match(/^"(.*)"$/)?.[1] ?? "",
    );
    const text = [
      before && `${before} `,
      ...children.map((child) => content(child, hiddenToo)),
      after && ` ${after}`,
    ].join("");
    const own =
      node.matches("input") && node.matches(BUTTON) ? node.value || node.alt || node.type : node.alt;
    const name = node.ariaLabel || own || (text.trim() ? "" : node.title);
    const whole = name && !text.includes(name) ? ` ${name} ${text}` : text;
    return ["inline", "contents"].includes(display) && !node.matches("br") ? whole : ` ${whole} `;
  }

  /** The accessible name, with the visible text too where the two differ. @param {any} node */
  function names(node) {
    const root = node.getRootNode();
    const ids = node.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const sources = [
      ...ids.map((/** @type {string} */ id) => root.getElementById(id)),
      ...(node.labels ?? []),
    ];
    const given = sources.map((source) => (source ? content(source, true) : "")).join(" ");
    if (isField(node)) return [given, node.ariaLabel, node.placeholder, node.title];
    const text = content(node);
    // An icon's glyph, such as an emoji, says less than its tooltip.
    return /\p{L}{2}/u.test(text) ? [given, text] : [given, text, node.title || (given ? "" : icon(node))];
  }

  /** The symbol for a drawn icon, going by the name that its font, sprite or file has. @param {any} node */
  function icon(node) {
    const parts = [node, ...node.querySelectorAll("i, span, svg, use, img")].slice(0, 10);
    const given = parts.flatMap((part) =>
      ICON_ATTRIBUTES.map((name) =>
        name === "href" && part.matches("a") ? "" : (part.getAttribute(name) ?? ""),
      ),
    );
    const file = (/** @type {string} */ name) => (name.startsWith("data:") ? "" : name.split("/").pop());
    const words = given
      .map(file)
      .join(" ")
      .replace(/([a-z])([A-Z])/g, "$1 $2");
    const says = (/** @type {string} */ name) => new RegExp(`(?<![a-z])(${name})(?![a-z])`, "i").test(words);
    return Object.entries(ICONS).find(([, name]) => says(name))?.[0];
  }

  /** @param {any} start */
  function clicked(start) {
    for (let node = start; node; node = parent(node)) {
      const field = node.matches("label") ? node.control : node;
      if (field && isField(field)) return { labels: [] };
      if (node.matches(CONTROL))
        return { labels: [...names(node), ...(node.control ? names(node.control) : [])], node };
    }
    // Any element can have a handler, so a few words are taken for a label.
    /** @type {string[]} */
    let labels = [];
    for (let node = start; node && !node.matches("body, html, canvas"); node = parent(node)) {
      if (node.querySelector(CONTROL) || node.querySelectorAll("*").length > 20) break;
      const pointed = getComputedStyle(node).cursor === "pointer" || node.onclick;
      if (pointed || (node === start && isShort(content(node)))) labels = [...labels, ...names(node)];
      else if (node === start && content(node).trim()) return { labels };
      if (!pointed) break;
    }
    return { labels, node: start };
  }

  /** What Enter in a field would activate: its form's default button, or else the buttons beside it. @param {any} field */
  function submitted(field) {
    const submits = [...field.getRootNode().querySelectorAll("button, input")].filter(
      (each) => field.form && each.form === field.form && ["submit", "image"].includes(each.type),
    );
    if (submits.length) return names(submits[0]);
    const own = [...names(field), field.enterKeyHint, field.form?.ariaLabel];
    for (let node = parent(field), depth = 0; node && depth < 6; node = parent(node), depth++) {
      const near = [...(node.shadowRoot ?? node).querySelectorAll(BUTTON)].filter((each) =>
        each.checkVisibility(),
      );
      if (node.matches("body") && near.length > 3) break;
      if (near.length) return [...own, ...near.flatMap(names)];
    }
    return own;
  }

  /** @param {any} node */
  function keyed(node) {
    if (isField(node)) {
      const newline = shift && !node.matches("input");
      return { labels: key === "Enter" && !newline ? submitted(node) : [] };
    }
    if (key === "Enter" && node.matches("input:is([type=checkbox], [type=radio])"))
      return { labels: submitted(node) };
    const active = node.getRootNode().getElementById(node.getAttribute("aria-activedescendant"));
    if (node.matches("body, html")) return { labels: [], node: node.querySelector("canvas") };
    return clicked(active ?? node);
  }

  /** @param {any} root */
  const within = (root) => (point ? root.elementFromPoint(point[0], point[1]) : root.activeElement);
  let target = element ?? within(document) ?? document.documentElement;
  while (!element && target.shadowRoot && ![null, target].includes(within(target.shadowRoot))) {
    target = within(target.shadowRoot);
  }

  if (target.matches("iframe, frame")) {
    if (!point) return { frame: target };
    const box = target.getBoundingClientRect();
    const style = getComputedStyle(target);
    const x =
      ((point[0] - box.x) * target.offsetWidth) / box.width -
      target.clientLeft -
      parseFloat(style.paddingLeft);
    const y =
      ((point[1] - box.y) * target.offsetHeight) / box.height -
      target.clientTop -
      parseFloat(style.paddingTop);
    return { frame: target, point: [x, y] };
  }

  /** @type {{labels: (string | null | undefined)[], node?: Element}} */
  const found = key ? keyed(target) : clicked(target);
  const tidy = found.labels.map((label) => (label ?? "").replace(/\s+/g, " ").trim().slice(0, LONGEST));
  const labels = [...new Set(tidy)].filter(Boolean);
  // Next to another control, the words on the screen are that control's.
  const bare = !labels.length && (!found.node?.querySelector(CONTROL) || found.node.matches("canvas"));
  if (!found.node || !(bare || target.matches("canvas, embed, object"))) return { labels };
  const box = found.node.getBoundingClientRect();
  const [x, y] = point ?? [0, 0];
  return { labels, pixels: [box.left - x, box.top - y, box.width, box.height] };
}
