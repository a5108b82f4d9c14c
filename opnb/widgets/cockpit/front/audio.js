// The microphone and the loudspeaker. Both speak mono 16-bit PCM at 24 kHz.

export const RATE = 24000;
const TAP = `registerProcessor("tap", class extends AudioWorkletProcessor {
  process([[block]]) { if (block) this.port.postMessage(block); return true; }
})`;

/**
 * Open the microphone, and hand over a tenth of a second at a time.
 * @param {(audio: ArrayBuffer) => void} deliver
 * @returns {Promise<() => void>} Delivers the rest and closes the microphone.
 */
export async function openMicrophone(deliver) {
  // Nothing plays while it listens, and the model does best with the sound as it is.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio });
  // At the device's own rate, since not every browser will resample a microphone.
  const context = new AudioContext();
  const close = () => {
    for (const track of stream.getTracks()) track.stop();
    context.close();
  };
  const url = URL.createObjectURL(new Blob([TAP], { type: "text/javascript" }));
  try {
    await context.audioWorklet.addModule(url);
  } catch (error) {
    close();
    throw error;
  } finally {
    URL.revokeObjectURL(url);
  }
  const tap = new AudioWorkletNode(context, "tap", { channelCount: 1, channelCountMode: "explicit" });
  const lowpass = new BiquadFilterNode(context, { frequency: 11000, Q: -3 });
  context.createMediaStreamSource(stream).connect(lowpass).connect(tap).connect(context.destination);

  /** @type {number[]} */
  const samples = [];
  const flush = () => deliver(Int16Array.from(samples.splice(0)).buffer);
  const step = context.sampleRate / RATE;
  let [place, last] = [0, 0];
  tap.port.onmessage = ({ data }) => {
    for (const next of data) {
      for (; place < 1; place += step)
        samples.push(32767 * Math.max(-1, Math.min(1, last + (next - last) * place)));
      place -= 1;
      last = next;
    }
    if (samples.length >= RATE / 10) flush();
  };
  return () => {
    tap.port.onmessage = null;
    close();
    flush();
  };
}

export class Player {
  /** @type {AudioContext | null} */
  #context = null;
  #end = 0;

  /** Call it during a gesture, when a browser allows sound. */
  open() {
    this.#context ??= new AudioContext({ sampleRate: RATE });
    return this.#context;
  }

  /** @param {DataView} audio */
  play(audio) {
    const context = this.open();
    const buffer = context.createBuffer(1, audio.byteLength / 2, RATE);
    const samples = buffer.getChannelData(0);
    for (let at = 0; at < samples.length; at++) samples[at] = audio.getInt16(2 * at, true) / 32768;
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    // Starting a little late lets the next piece arrive in time.
    if (this.#end <= context.currentTime) this.#end = context.currentTime + 0.15;
    source.start(this.#end);
    this.#end += buffer.duration;
  }

  interrupt() {
    if (this.#end) this.close();
  }

  close() {
    this.#context?.close();
    this.#context = null;
    this.#end = 0;
  }
}
