// The status, the MAN/AUTO switch, STOP, and the bot's cursor.

import { button, div, focusedElement, h, hidden, icon, stopButton, textButton } from "../../front/dom.js";
import { STOP_KEY } from "../../front/stop-key.js";
import { floatWhenScrolledAway, LINGER_MS } from "./floating-stop.js";
import { place } from "./stage.js";

const NOTES = {
  waiting:
    "This front end holds the controls until the running cell ends. To end it now, interrupt the kernel.",
  lost:
    "The kernel is not answering. The picture is old, and controls may not arrive. " +
    "If this lasts, choose Kernel > Reconnect to Kernel.",
  gone: "The kernel has restarted or ended. Run this cell again.",
};

/** @param {Shell} shell */
export function runControls(shell) {
  const { link, stage } = shell;
  const status = h("span", { class: "opnb-status", role: "status" });
  const note = h("div", { class: "opnb-note", role: "alert" });
  const modes = [
    button("MAN", () => link.send("controls.mode", { manual: true }), { title: "You steer. A run pauses." }),
    button("AUTO", () => link.send("controls.mode", { manual: false }), {
      title: "The bot steers. You watch.",
    }),
  ];
  let unconfirmed = 0;
  const sendStop = async () => {
    unconfirmed++;
    const received = link.requestUntilAnswered("controls.stop").catch(link.report);
    show();
    await received;
    unconfirmed--;
    // The state that follows the answer is a moment behind it.
    setTimeout(show, 150);
  };
  const resume = textButton("Resume", "play", () => link.send("controls.resume"));
  const stop = stopButton(sendStop, `Stop this bot. ${STOP_KEY} stops them all, from anywhere on the page.`);

  function show() {
    const { connection, controls, feed, picker, approval, handoff } = link.state;
    const silent = connection === "lost" || connection === "gone";
    let word = "Live";
    if (silent) word = "Signal lost";
    else if (controls?.stopped) word = "Stopped";
    else if (unconfirmed) word = "Stopping…";
    else if (picker?.consent === "needed") word = "Not shared";
    else if (feed?.problem) word = "Signal lost";
    else if (approval) word = "Needs approval";
    else if (handoff != null) word = "Your turn";
    else if (controls?.run) word = controls.run.paused ? "Paused" : "Running";
    else if (controls?.agent) word = "Running";
    else if (!controls || !stage.feed.drawn) word = "Connecting";
    status.textContent = word;
    shell.root.dataset.status = word;
    shell.root.dataset.mode = controls?.manual ? "man" : "auto";
    modes[0].ariaPressed = String(Boolean(controls?.manual));
    modes[1].ariaPressed = String(controls?.manual === false);
    if (!controls?.stopped && focusedElement() === resume) stop.focus();
    resume.hidden = !controls?.stopped || connection === "gone";
    stop.disabled = connection === "gone";

    const held = NOTES[/** @type {keyof typeof NOTES} */ (connection)];
    const problem = picker?.consent === "needed" ? "" : feed?.problem;
    const text = held ? `${unconfirmed ? "STOP has not been received. " : ""}${held}` : problem;
    note.hidden = !text;
    note.replaceChildren(icon("warning"), text ?? "");
  }

  for (const key of ["connection", "controls", "feed", "picker", "approval", "handoff"])
    link.watch(key, show);
  link.on("stage.changed", show);
  shell.source.append(status);
  shell.tools.append(h("div", { class: "opnb-switch", role: "group", "aria-label": "Who steers" }, ...modes));
  stage.el.append(note);
  floatWhenScrolledAway(shell, div("opnb-row opnb-dock", resume, stop));
  cursor(shell);
}

/** @param {Shell} shell */
function cursor({ link, stage }) {
  const ring = h("i");
  const pointer = hidden(div("opnb-cursor", ring, icon("pointer")));
  stage.live.append(pointer);
  link.on("controls.acted", ({ action, point, end }) => {
    if (!point) return;
    pointer.hidden = false;
    place(pointer, end ?? point);
    pointer.animate({ opacity: [1, 1, 0] }, LINGER_MS);
    if (action !== "move") ring.animate({ scale: [0.2, 1], opacity: [1, 0] }, 450);
  });
}
