// The selected entry: its name and place, then what its kind can be tuned by.

import { button, focusedElement, h } from "../../front/dom.js";
import { detectorPanel } from "./detector.js";
import { div, field, input, muted, part, pressed, row, select } from "./parts.js";
import { maskPanel, scorePanel } from "./sprite.js";
import { tablePanel } from "./table.js";

/** @import { Session } from "./session.js" */

/** @param {Session} session */
export function inspector(session) {
  /** Whether the field holds what was typed, which must not be replaced. */
  let typed = false;
  const name = input("Name", { maxlength: 100 }, (to) => session.rename(to.trim()));
  name.oninput = name.onblur = (/** @type {Event} */ { type }) => {
    typed = type === "input";
  };
  name.onkeydown = ({ key }) => {
    if (key === "Escape") name.value = session.label;
    if (key === "Enter" || key === "Escape") session.link.announce("focus");
  };
  const head = div(
    "opnb-row st-name",
    name,
    button("Delete", () => session.edit("delete"), { icon: "trash" }),
  );
  const help = div(
    "st-help",
    h("b", {}, "Point at what matters"),
    muted("Choose a tool and drag on the frame. Then select an entry to tune it here."),
  );
  const update = () => {
    const focused = focusedElement() === name;
    if (focused && !session.label && !session.creating) session.link.announce("focus");
    head.hidden = !session.label && !session.creating;
    help.hidden = !head.hidden || Boolean(session.tool?.boxes);
    if (typed || name.value === session.label) return;
    name.value = session.label;
    if (focused) name.select();
  };
  session.on(update);
  session.link.on("name", () => {
    name.focus({ preventScroll: true });
    name.select();
  });
  const place = part(
    session,
    "",
    () => session.detail?.placing,
    ({ boxed, place, choices }) => {
      const title = boxed ? "Anchor" : "Look in";
      /** @param {string} to */
      const done = (to) => session.edit(boxed ? "anchor" : "look_inside", { to: to || null });
      return [field(title, select(title, choices, place ?? "", done))];
    },
  );
  const problem = part(session, "st-problem", () => session.entry?.problem, Array.of);
  const panels = [
    scorePanel,
    maskPanel,
    colorPanel,
    linesPanel,
    textPanel,
    gridPanel,
    tablePanel,
    detectorPanel,
  ];
  return div("st-inspector", help, head, problem, place, ...panels.map((panel) => panel(session)));
}

/** A button that makes the next drag on the frame do `edit`.
 * @param {Session} session @param {string} name @param {string} edit @param {string} hint */
function dropper(session, name, edit, hint) {
  return button(name, () => session.set({ tool: { edit, hint, dot: true } }), {
    icon: "dropper",
    text: name,
  });
}

/** @param {Session} session */
function colorPanel(session) {
  return part(
    session,
    "st-panel",
    () => session.detail?.color,
    ({ space, ...saved }) => {
      const range = structuredClone(saved);
      const save = () => session.edit("set_color", range);
      const names = space === "hsv" ? ["Hue", "Saturation", "Value"] : ["Red", "Green", "Blue"];
      const channels = names.map((name, channel) => {
        const max = space === "rgb" ? 255 : channel ? 1 : 360;
        const said = muted("");
        const say = () => said.replaceChildren(`${range.lo[channel]}–${range.hi[channel]}`);
        const ends = [range.lo, range.hi].map((end, upper) => {
          const oninput = () => {
            const other = (upper ? range.lo : range.hi)[channel];
            // Only hue may wrap round.
            if (max !== 360) el.valueAsNumber = (upper ? Math.max : Math.min)(el.valueAsNumber, other);
            end[channel] = el.valueAsNumber;
            say();
            session.set({ draft: range });
          };
          const options = { type: "range", max, step: max > 1 ? 1 : 0.01, value: end[channel], oninput };
          const el = input(`${name} ${upper ? "to" : "from"}`, options, save);
          return el;
        });
        say();
        return field(name, div("st-range", ...ends), said);
      });
      const area = input(
        "Min area",
        { type: "number", min: 0, step: "any", value: range.min_area },
        (value) => session.edit("set_color", { ...range, min_area: Number(value) }),
      );
      const more = dropper(session, "Add a shade", "widen_color", "Click a shade that the mask misses.");
      return [h("b", {}, "Range"), ...channels, field("Min area", area, muted("pixels")), row(more)];
    },
  );
}

/** @param {Session} session */
function linesPanel(session) {
  const el = part(
    session,
    "st-panel",
    () => session.detail?.lines,
    (lines) => [
      h("b", {}, "This line says…"),
      ...lines.map(({ box, text }, index) => {
        const says = input(
          `Line ${index + 1} says`,
          { value: text, placeholder: "Nothing was read" },
          String,
        );
        const teach = () => session.edit("teach", { box, says: says.value });
        says.addEventListener("keydown", ({ key }) => key === "Enter" && teach());
        return row(says, button(`Teach line ${index + 1}`, teach, { text: "Teach" }));
      }),
    ],
  );
  el.onpointerdown = () => session.freeze();
  el.addEventListener("focusin", () => session.freeze());
  return el;
}

/** @param {Session} session */
function textPanel(session) {
  return part(
    session,
    "st-panel",
    () => session.detail?.text,
    ({ pattern, colors, characters, fonts }) => {
      const own = characters ? [["\n", `Learned: ${characters.length} characters`]] : [];
      const choices = [...own, ["", "Built-in"], ...fonts.map((other) => [other, `The font of ${other}`])];
      const inks = colors.map((rgb, index) => {
        const ink = button(`Remove ${rgb.join(" ")}`, () => session.edit("remove_ink", { index }), {
          text: "",
        });
        ink.style.cssText = `background:rgb(${rgb});border-color:gray`;
        return ink;
      });
      const phrase = input("Find", { value: pattern, placeholder: "Any text" }, (pattern) =>
        session.edit("set_pattern", { pattern }),
      );
      return [
        field(
          "Font",
          select("Font", choices, choices[0][0], (of) => session.edit("use_font", { of: of || null })),
        ),
        characters
          ? h("code", {}, characters)
          : muted("Correct a line and teach it, to read a bitmap font exactly."),
        field(
          "Ink",
          div("opnb-row st-wrap", ...inks, dropper(session, "Pick", "add_ink", "Click a letter's stroke.")),
        ),
        field("Find", phrase),
      ];
    },
  );
}

/** @param {Session} session */
function gridPanel(session) {
  return part(
    session,
    "st-panel",
    () => session.detail?.grid,
    (grid) => {
      /** @param {object} change */
      const save = (change) => session.edit("set_grid", { ...grid, ...change });
      /** @param {string} name @param {number} value @param {(value: number) => object} change */
      const number = (name, value, change) =>
        input(name, { type: "number", min: 0, step: "any", value }, (text) => save(change(Number(text))));
      const [across, down] = grid.gutter;
      return [
        field(
          "Rows",
          number("Rows", grid.rows, (rows) => ({ rows })),
        ),
        field(
          "Columns",
          number("Columns", grid.cols, (cols) => ({ cols })),
        ),
        field(
          "Gutter",
          number("Gutter across", across, (gap) => ({ gutter: [gap, down] })),
          number("Gutter down", down, (gap) => ({ gutter: [across, gap] })),
        ),
        field(
          "Names",
          pressed(
            button("Flipped", () => save({ flipped: !grid.flipped })),
            grid.flipped,
          ),
        ),
      ];
    },
  );
}
