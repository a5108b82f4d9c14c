// The tools, and the choice of frame.

import { button, focusedElement, h } from "../../front/dom.js";
import { boxing } from "./detector.js";
import { div, input, muted, part, pressed, row, select } from "./parts.js";

/** @import { Session } from "./session.js" */

// Jupyter's server drops the connection on a larger message.
const LARGEST_UPLOAD = 9e6;

const TOOLS = /** @type {const} */ ([
  ["Select", "v", "pointer", ""],
  ["Sprite", "s", "capture", "Drag a loose box round an object."],
  ["Detector", "d", "eye", "Drag a box round every such object."],
  ["Colour", "c", "dropper", "Click a colour, or drag over its shades."],
  ["Text", "t", "text", "Drag a box round some text."],
  ["Grid", "g", "grid", "Click inside a grid to detect it, or drag its box."],
  ["Table", "b", "table", "Drag a box round a table, with its header."],
  ["Region", "r", "region", "Drag a box to name a part of the screen."],
]);

/** @param {Session} session */
export function toolBar(session) {
  const tools = TOOLS.map(([name, key, icon, hint]) => {
    const tool = hint
      ? {
          edit: key === "c" ? "add_color" : `add_${name.toLowerCase()}`,
          hint,
          dot: key === "c",
          creates: true,
        }
      : null;
    const title = `${name} (${key.toUpperCase()})`;
    const choose = () => {
      if (key !== "d") session.set({ tool, draft: null });
      else session.set({ tool: boxing(session, "add_detector", []), draft: null, label: "" });
      session.link.announce("focus");
    };
    const el = button(name, choose, { icon, text: name, kind: "opnb-quiet", title });
    el.dataset.key = key;
    session.on(() => pressed(el, session.tool?.edit === tool?.edit));
    return el;
  });
  const steps = /** @type {const} */ (["undo", "redo"]).map((verb) => {
    const el = button(verb === "undo" ? "Undo" : "Redo", () => session.step(verb), { icon: verb });
    session.on(() => {
      el.disabled = !session.overview?.[verb];
      el.title = `${el.ariaLabel} ${session.overview?.[verb] ?? ""}`;
    });
    return el;
  });
  const name = part(
    session,
    "opnb-row st-map",
    () => session.overview && [session.overview.name],
    ([name]) => [
      name
        ? h("b", { title: "Every change is saved in this map" }, name)
        : input("Save the map as", { placeholder: "Not saved: name the map" }, (name) =>
            session.edit("save_as", { name }),
          ),
    ],
  );
  const check = button("Check", () => session.ask("check"), { title: "Replay the pinned frames" });
  return div("opnb-row st-bar", div("opnb-row st-tools", ...tools), name, row(...steps, check));
}

/** @param {Session} session @param {File | undefined} file */
export async function upload(session, file) {
  if (!file) return;
  if (file.size < LARGEST_UPLOAD) session.ask("upload", { name: file.name }, [await file.arrayBuffer()]);
  else session.link.announce("problem", "That file is over 9 MB. Open it in Python: studio.show(path).");
}

/** @param {Session} session */
export function frameBar(session) {
  const toggle = () => (session.overview?.live ? session.freeze() : session.ask("show"));
  const freeze = button("Freeze", toggle, { icon: "pause", text: "Freeze", title: "Freeze (F)" });
  const play = button("Go live", toggle, { icon: "play", text: "Go live", title: "Go live (F)" });
  const oninput = () => {
    const id = session.overview?.recent[scrub.valueAsNumber]?.id;
    session.freeze();
    session.link.send("show", { id });
  };
  const scrub = input(
    "Recent frames",
    { type: "range", oninput, onpointerdown: () => session.freeze() },
    String,
  );
  const age = muted("");
  const file = h("input", { type: "file", accept: "image/*", hidden: true });
  file.onchange = () => upload(session, file.files?.[0]).then(() => Object.assign(file, { value: "" }));
  const sources = part(
    session,
    "opnb-row",
    () => session.overview && { choices: session.overview.sources, name: session.overview.frame?.name },
    ({ choices, name }) => {
      const shown = name ? `saved:${name}` : "";
      const all = [...(name ? [] : [["", "Frames"]]), ...choices, ["file", "Open a file…"]];
      const el = select("Frames", all, shown, (source) => {
        el.value = shown;
        if (source === "file") file.click();
        else session.ask("show", { source });
      });
      return [el];
    },
  );
  /** @param {string} edit */
  const onFrame = (edit) => {
    session.freeze();
    session.edit(edit);
  };
  const pin = button("Pin", () => onFrame(session.overview?.frame?.pinned ? "unpin" : "pin"), {
    icon: "pin",
    text: "Pin",
    title: "Keep this frame and its matches as a test",
  });
  const fit = button("Fit", () => onFrame("fit"), { title: "Find the map again in a resized window" });
  session.on(() => {
    const { live = null, recent = [], frame } = session.overview ?? {};
    const at = recent.findIndex(({ id }) => id === frame?.id);
    freeze.hidden = live !== true;
    play.hidden = live !== false;
    freeze.dataset.key = play.dataset.key = "f";
    scrub.hidden = live === null;
    scrub.disabled = recent.length < 2;
    scrub.max = String(Math.max(1, recent.length - 1));
    if (live || focusedElement() !== scrub) scrub.value = at < 0 || live ? scrub.max : String(at);
    age.textContent = live
      ? "Live"
      : recent[at]?.age
        ? `−${recent[at].age.toFixed(1)} s`
        : live === false
          ? "Frozen"
          : "";
    age.className = `st-age ${live ? "st-live" : ""}`;
    pressed(pin, Boolean(frame?.pinned));
  });
  return div("opnb-row st-bar st-frames", freeze, play, scrub, age, row(sources, pin, fit), file);
}
