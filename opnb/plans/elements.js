// biome-ignore lint/correctness/noUnusedVariables: Python appends the call.
const elements = {
  /**
   * A point where a click lands on the element, measured from its box's corner as a share of its size.
   * @param {any} element
   */
  openPoint(element) {
    const whole = element.closest("button, [role=button], a, [role=link]") ?? element;
    /** @param {number} x @param {number} y */
    function lands(x, y) {
      let hit = document.elementFromPoint(x, y);
      while (hit?.shadowRoot && ![null, hit].includes(hit.shadowRoot.elementFromPoint(x, y))) {
        hit = hit.shadowRoot.elementFromPoint(x, y);
      }
      for (
        let /** @type {any} */ node = hit;
        node;
        node = node.assignedSlot ?? node.parentNode ?? node.host
      ) {
        if (node === whole || node.control === element) return true;
      }
      return false;
    }
    // A sticky header or footer may cover it at one alignment, and not at another.
    for (const block of [null, "center", "end", "start"]) {
      if (block) element.scrollIntoView({ block, inline: "center", behavior: "instant" });
      const box = element.getBoundingClientRect();
      for (const part of element.getClientRects()) {
        const [left, top] = [Math.max(part.left, 0), Math.max(part.top, 0)];
        const [right, bottom] = [Math.min(part.right, innerWidth), Math.min(part.bottom, innerHeight)];
        for (const [across, down] of [
          [2, 2],
          [1, 2],
          [3, 2],
          [2, 1],
          [2, 3],
        ]) {
          const [x, y] = [left + ((right - left) * across) / 4, top + ((bottom - top) * down) / 4];
          if (right > left && bottom > top && lands(x, y))
            return [(x - box.x) / box.width, (y - box.y) / box.height];
        }
      }
    }
    return null;
  },

  /** All that names or describes a field. @param {any} element */
  field(element) {
    const field = element.closest("label")?.control ?? element;
    const ids = field.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const labels = [
      ...(field.labels ?? []),
      ...ids.map((/** @type {string} */ id) => field.getRootNode().getElementById(id)),
    ];
    const attributes = ["type", "autocomplete", "name", "id", "placeholder", "aria-label", "title"];
    const masked = getComputedStyle(field).getPropertyValue("-webkit-text-security") !== "none";
    const texts = [
      ...attributes.map((name) => field.getAttribute(name)),
      ...labels.map((label) => label?.textContent),
    ];
    return [...texts, masked && "password"].filter(Boolean).join(" | ");
  },

  /** The index and label of each option chosen, or null while one is missing. @param {any} element @param {any[]} choices */
  options(element, choices) {
    const select = element.closest("label")?.control ?? element;
    if (!select.options) throw new Error("The element is not a <select>. Click it instead.");
    /** @param {string} text */
    const plain = (text) => text.normalize().replace(/\s+/g, " ").trim();
    /** @type {HTMLOptionElement[]} */
    const options = [...select.options].filter((option) => !option.matches(":disabled"));
    /** @param {any} wanted */
    const find = (wanted) =>
      options.find(
        (option) =>
          (wanted.value ?? option.value) === option.value &&
          plain(wanted.label ?? option.label) === plain(option.label) &&
          (wanted.index ?? option.index) === option.index,
      );
    const found = choices.map((choice) =>
      typeof choice === "object"
        ? find(choice)
        : (find({ value: `${choice}` }) ?? find({ label: `${choice}` })),
    );
    return found.every(Boolean) ? found.map((option) => [option?.index, option?.label]) : null;
  },
};
