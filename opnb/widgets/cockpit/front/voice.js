// The Talk button: hold it while speaking, or tap to begin and tap to end.

import { button } from "../../front/dom.js";
import { openMicrophone, Player, RATE } from "./audio.js";

const TAP_MS = 350;
const LAST_SYLLABLE_MS = 200;
const LONGEST_MS = 120_000;
/** @type {Record<string, string>} */
const ADVICE = {
  NotAllowedError: "The microphone was denied. Allow it in this site's settings, then press Talk again.",
  NotFoundError: "No microphone was found. Connect one, then press Talk again.",
  NotReadableError: "The microphone would not open. Another program may be using it.",
};

/** @param {Shell} shell */
export function voice(shell) {
  const { link } = shell;
  const player = new Player();
  /** @type {(() => void) | null} Ends the turn being spoken. */
  let finish = null;
  let pressedAt = 0;

  /** @param {Promise<unknown>} finished */
  const listen = async (finished) => {
    if (!navigator.mediaDevices) throw Error("A microphone needs Jupyter on localhost or HTTPS.");
    if (link.connection !== "open") throw Error("The kernel cannot hear this page now.");
    await link.request("voice.press");
    let bytes = 0;
    // A refusal can come so late that the next turn has begun, and must not end that one.
    const own = finish;
    try {
      const close = await openMicrophone((audio) => {
        bytes += audio.byteLength;
        if (bytes) talk.ariaPressed = "true";
        link.request("voice.audio", {}, [audio]).catch((error) => fail(error, own));
      });
      await finished;
      if (bytes) await new Promise((done) => setTimeout(done, LAST_SYLLABLE_MS));
      close();
    } finally {
      link.send("voice.release");
    }
    if (bytes < 0.4 * RATE) shell.toast("Nothing was heard. Hold Talk, and speak once it is red.");
  };
  /** @param {Error} error */
  const fail = (error, end = finish) => {
    end?.();
    shell.toast(ADVICE[error.name] ?? error.message, "warning");
  };
  /** @param {Event} event */
  const press = async (event) => {
    if (finish) return finish();
    pressedAt = event.timeStamp;
    player.interrupt();
    player.open();
    const timer = setTimeout(() => finish?.(), LONGEST_MS);
    await listen(new Promise((done) => (finish = () => done(null)))).catch(fail);
    clearTimeout(timer);
    finish = null;
    talk.ariaPressed = "false";
  };
  /** @param {Event} event */
  const release = (event) => event.timeStamp - pressedAt > TAP_MS && finish?.();

  // A screen reader's click comes with no pointer or key.
  const talk = button("Talk", (event) => event.detail || press(event), {
    icon: "microphone",
    kind: "opnb-talk",
    title: "Hold to talk, or tap to begin and end",
  });
  talk.ariaPressed = "false";
  talk.onpointerdown = (event) => {
    if (event.button) return;
    talk.setPointerCapture(event.pointerId);
    press(event);
  };
  talk.onlostpointercapture = release;
  talk.oncontextmenu = () => !finish;
  talk.onkeydown = talk.onkeyup = (event) => {
    if (event.key !== " " && event.key !== "Enter") return;
    event.preventDefault();
    if (!event.repeat) (event.type === "keyup" ? release : press)(event);
  };
  const { signal } = link;
  addEventListener("blur", release, { signal });
  signal.addEventListener("abort", () => {
    finish?.();
    player.close();
  });

  link.on("voice.play", (_, [audio]) => finish || player.play(audio));
  link.on("voice.hush", () => player.interrupt());
  link.on("voice.state", (state) => (talk.dataset.state = state));
  link.on("voice.ping", () => link.send("ping"));
  link.watch("connection", (now) => now === "open" || finish?.());
  shell.voice.append(talk);
}
