// A person's pointer, wheel and touch, sent to the surface in MAN.

import { focusedElement, span } from "../../front/dom.js";
import { keyboard } from "./keyboard.js";

const BUTTONS = /** @type {const} */ ([
  ["left", 1],
  ["right", 2],
  ["middle", 4],
]);
const DOUBLE_CLICK_MS = 400;
const SCROLLING_MS = 350;
const WHEEL_PIXELS = [1, 40, 800];

/**
 * Presses go at once. Motion is merged while an earlier batch is unanswered, so no backlog can build.
 * @param {Shell} shell
 */
function outbox({ link }) {
  /** @type {Map<string, Record<string, any>>} */
  const motion = new Map();
  let unanswered = 0;
  /** @param {object[]} presses */
  const send = async (...presses) => {
    const events = [...motion.values(), ...presses];
    motion.clear();
    unanswered++;
    await link.request("steer", { events }).catch(link.report);
    if (--unanswered === 0 && motion.size) send();
  };
  /** @param {string} key @param {Record<string, any>} event */
  const merge = (key, event) => {
    const earlier = motion.get(key);
    motion.set(
      key,
      earlier && "dx" in event ? { ...event, dx: event.dx + earlier.dx, dy: event.dy + earlier.dy } : event,
    );
    if (!unanswered) send();
  };
  return { send, merge };
}

/** @param {Shell} shell */
export function steering(shell) {
  const { link, stage } = shell;
  const { live } = stage;
  const { send, merge } = outbox(shell);
  // Input that would arrive late, on a screen that has moved on, is not sent at all.
  const steers = () => link.connection === "open" && link.state.controls?.manual && !link.state.feed?.problem;
  const hint = span("opnb-hint");
  const { area: keys, focusBy } = keyboard(shell, send, steers);
  /** @type {Set<number>} */
  const fingers = new Set();
  let held = 0;
  let last = { name: "", time: 0, x: 0, y: 0, count: 0 };

  /** @param {PointerEvent} event */
  function onTouch(event) {
    const touch = {
      type: "touch",
      point: stage.pointOf(event),
      finger: event.pointerId,
      time: event.timeStamp,
    };
    if (event.type === "pointerdown") {
      fingers.add(event.pointerId);
      send({ ...touch, phase: "start" });
    } else if (event.type === "pointermove") {
      if (fingers.has(event.pointerId)) merge(`finger ${event.pointerId}`, { ...touch, phase: "move" });
    } else if (fingers.delete(event.pointerId)) send({ ...touch, phase: "end" });
  }

  /** A second button pressed during a drag comes as a move, so presses are read from the mask.
   * @param {PointerEvent} event
   */
  function onMouse(event) {
    // A drag that began elsewhere, such as on the splitter, is not for the surface.
    if (!held && event.buttons && event.type !== "pointerdown") return;
    const point = stage.pointOf(event);
    if (event.type !== "pointercancel") merge("move", { type: "move", point });
    for (const [name, bit] of BUTTONS) {
      if ((event.buttons & bit) === (held & bit)) continue;
      const down = Boolean(event.buttons & bit);
      if (down) {
        const { timeStamp: time, clientX: x, clientY: y } = event;
        const again =
          name === last.name && time - last.time < DOUBLE_CLICK_MS && Math.hypot(x - last.x, y - last.y) < 5;
        last = { name, time, x, y, count: again ? (last.count % 3) + 1 : 1 };
      }
      held ^= bit;
      send({ type: "button", point, button: name, down, count: last.count, time: event.timeStamp });
    }
  }

  /** @param {PointerEvent} event */
  function onPointer(event) {
    if (event.type === "pointerdown" && steers()) {
      live.setPointerCapture(event.pointerId);
      if (event.pointerType !== "touch") focusBy(event);
    }
    if (steers() || held || fingers.size) (event.pointerType === "touch" ? onTouch : onMouse)(event);
    else if (event.type === "pointerup" && link.state.controls?.manual === false) {
      shell.toast("The bot has the controls. Switch to MAN to take over.");
    }
  }
  for (const type of /** @type {const} */ (["pointerdown", "pointermove", "pointerup", "pointercancel"])) {
    live.addEventListener(type, onPointer);
  }
  // The notebook would take the focus for its cell, and the browser would open its menu or go back.
  for (const type of ["mousedown", "mouseup", "contextmenu", "auxclick", "dblclick"]) {
    live.addEventListener(type, (event) => {
      if (!steers()) return;
      event.preventDefault();
      event.stopPropagation();
    });
  }

  // Scrolling the notebook past the feed must not get caught in it.
  let scrolledAt = Number.NEGATIVE_INFINITY;
  const onScroll = (/** @type {Event} */ event) => {
    if (event.target instanceof Node && event.target.contains(live)) scrolledAt = event.timeStamp;
  };
  addEventListener("scroll", onScroll, { capture: true, signal: link.signal });
  const onWheel = (/** @type {WheelEvent} */ event) => {
    if (!steers() || (event.timeStamp - scrolledAt < SCROLLING_MS && focusedElement() !== keys)) return;
    event.preventDefault();
    const pixels = WHEEL_PIXELS[event.deltaMode];
    merge("wheel", {
      type: "wheel",
      point: stage.pointOf(event),
      dx: event.deltaX * pixels,
      dy: event.deltaY * pixels,
    });
  };
  live.addEventListener("wheel", onWheel, { passive: false });

  const showHint = () => {
    let text = "The bot has the controls. Switch to MAN to take over.";
    if (link.state.controls?.manual) text = "Click the picture to steer.";
    if (steers() && focusedElement() === keys)
      text = "Your keys go to the screen. Shift+Esc gives them back.";
    hint.textContent =
      link.connection === "open" && !link.state.feed?.problem && !stage.stillOwner ? text : "";
  };
  keys.addEventListener("focus", showHint);
  keys.addEventListener("blur", showHint);
  link.on("stage.changed", showHint);
  for (const key of ["controls", "connection", "feed"]) link.watch(key, showHint);
  shell.footer.append(hint);
}
