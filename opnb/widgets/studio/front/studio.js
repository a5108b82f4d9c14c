// The studio's view.

import { codeBlock } from "../../front/code.js";
import { button, h } from "../../front/dom.js";
import { frameBar, toolBar, upload } from "./bars.js";
import { gallery } from "./gallery.js";
import { inspector } from "./inspector.js";
import { div, part } from "./parts.js";
import { Session } from "./session.js";
import { stage } from "./stage.js";
import { tablePreview } from "./table.js";

/** @type {Record<string, string>} */
const CONNECTION_NOTES = {
  connecting: "Connecting to the kernel…",
  waiting: "Gestures will wait until the running cell ends.",
  lost: "The kernel is not answering.",
  gone: "The kernel has ended. Run this cell again.",
};

/** @param {import("@anywidget/types").RenderProps & { link: import("../../front/link.js").Link }} props */
export function render({ el, link, model }) {
  const session = new Session(link);
  const { canvas, status } = stage(session);
  const empty = () =>
    session.overview && !session.picture && !session.overview.live && "Drop a screenshot here.";
  const trouble = () => CONNECTION_NOTES[link.connection] ?? session.overview?.problem ?? empty();
  const notice = div("st-notice");
  notice.role = "status";
  const script = part(
    session,
    "st-script",
    () => session.overview?.script.join("\n") || "# Each gesture writes its line of Python here.",
    (source) => [codeBlock(source, model)],
  );
  const root = div(
    "st-studio",
    toolBar(session),
    div("st-stage", canvas, part(session, "st-trouble", trouble, Array.of), notice),
    status,
    frameBar(session),
    gallery(session),
    inspector(session),
    tablePreview(session),
    script,
  );
  el.append(root);

  new MutationObserver(() => script.querySelector("pre")?.scrollTo(0, 1e6)).observe(script, {
    childList: true,
  });
  for (const kind of ["note", "problem"]) {
    link.on(kind, (text) => {
      const close = button("Close the message", () => notice.replaceChildren(), { icon: "close" });
      const message = text ? div(`opnb-row st-${kind}`, h("span", {}, text), close) : null;
      notice.replaceChildren(message ?? "");
      if (kind === "note") setTimeout(() => message?.remove(), 6000);
    });
  }
  link.on("busy", (busy) => root.setAttribute("aria-busy", busy));
  link.on("focus", () => canvas.focus({ preventScroll: true }));

  /** @param {KeyboardEvent} event */
  const shortcut = (event) => {
    const key = event.key === "Escape" ? "v" : event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey) {
      // Not through the buttons: they are enabled only once the last gesture's overview has come.
      const verb = key === "y" || event.shiftKey ? "redo" : "undo";
      return (key === "z" || key === "y") && (() => session.step(verb));
    }
    const control = [...root.querySelectorAll("button")].find(
      (each) => each.dataset.key === key && !each.hidden,
    );
    return control && (() => control.click());
  };
  root.onkeydown = (event) => {
    const typing = /** @type {Element} */ (event.target).matches(".opnb-input");
    const act = !typing && !event.altKey && shortcut(event);
    if (!act) return;
    event.preventDefault();
    act();
    link.announce("focus");
  };
  root.ondragover = (event) => event.preventDefault();
  root.ondrop = (event) => {
    event.preventDefault();
    upload(session, event.dataTransfer?.files[0]);
  };

  let inView = false;
  const report = () => {
    session.showing = inView && !document.hidden && link.connection !== "connecting";
    link.send("watch", { showing: session.showing });
    session.refresh();
  };
  const visibility = new IntersectionObserver((entries) => {
    inView = Boolean(entries.at(-1)?.isIntersecting);
    report();
  });
  visibility.observe(root);
  link.signal.addEventListener("abort", () => visibility.disconnect());
  document.addEventListener("visibilitychange", report, { signal: link.signal });
  link.on("welcome", report);
  link.watch("revision", () => session.refresh());
  link.watch("connection", () => session.set({}));
}
