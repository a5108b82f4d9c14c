// One view's messages to and from its widget. The protocol is described in `link.py`.

import { controlChannel, randomId } from "./control-channel.js";
import { onStopKey } from "./stop-key.js";

const PING_MS = 1000;
const SILENCE_MS = 5000;

/**
 * "waiting": this front end has no control channel, so what is sent waits for the running cell to end.
 * "lost": the kernel is silent, and may come back. "gone": it restarted or ended.
 * @typedef {"connecting" | "open" | "waiting" | "lost" | "gone"} Connection
 * @typedef {(data: any, buffers: DataView<ArrayBuffer>[]) => void} Listener
 * @typedef {{ value: any, buffers: DataView<ArrayBuffer>[] }} Answer
 */

export class Link {
  #model;
  #control;
  #view = randomId();
  #closing = new AbortController();
  /** Aborted when the view is removed: give it to listeners on the window or the document. */
  signal = this.#closing.signal;
  /** @type {Record<string, any>} The latest of each shared value, and `connection`. */
  state = { connection: "connecting" };
  /** @type {Map<string, Listener[]>} */
  #listeners = new Map();
  /** @type {Map<number, { resolve(answer: Answer): void, reject(error: Error): void }>} */
  #pending = new Map();
  /** @type {[object, ArrayBuffer[]][] | null} What was sent before a route was found. */
  #backlog = [];
  /** @type {Map<number, object>} The requests that are sent until they are answered. */
  #repeated = new Map();
  #sent = Promise.resolve();
  #fast = false;
  #lastId = 0;
  #serial = 0;
  #silentPings = 0;

  /** @param {WidgetModel} model */
  constructor(model) {
    this.#model = model;
    this.#control = controlChannel(model, () => this.#setConnection("gone"), this.signal);
  }

  /** @returns {Connection} */
  get connection() {
    return this.state.connection;
  }

  open() {
    this.#model.on("msg:custom", (message, buffers) => this.#receive(message, /** @type {any} */ (buffers)));
    const timer = setInterval(() => this.#ping(), PING_MS);
    this.signal.addEventListener("abort", () => clearInterval(timer));
    addEventListener("pagehide", () => this.send("leave"), { signal: this.signal });
    // For front ends that lack opnb's JupyterLab extension.
    onStopKey(() => this.requestUntilAnswered("panic").catch(this.report), this.signal);
    this.#transmit({ kind: "join" }, [], Boolean(this.#control));
  }

  close() {
    this.send("leave");
    this.#closing.abort();
  }

  /**
   * Tell Python something. If its handler fails, "problem" is announced.
   * @param {string} kind
   * @param {object} [data]
   */
  send(kind, data = {}) {
    this.#post({ kind, data }, []);
  }

  /**
   * What Python's handler returns; rejects with its error.
   * @param {string} kind
   * @param {object} [data]
   * @param {ArrayBuffer[]} [buffers]
   */
  async request(kind, data = {}, buffers = []) {
    return (await this.requestBytes(kind, data, buffers)).value;
  }

  /**
   * Like `request`, but sent again each second until it is answered, since a connection that drops loses what
   * it carried. It must be harmless to repeat.
   * @param {string} kind
   */
  requestUntilAnswered(kind) {
    const answer = this.request(kind);
    const id = this.#lastId;
    this.#repeated.set(id, { kind, data: {}, id });
    return answer.finally(() => this.#repeated.delete(id));
  }

  /**
   * Like `request`, for a handler that returns a `Reply`.
   * @param {string} kind
   * @param {object} [data]
   * @param {ArrayBuffer[]} [buffers]
   * @returns {Promise<Answer>}
   */
  requestBytes(kind, data = {}, buffers = []) {
    return new Promise((resolve, reject) => {
      this.#pending.set(++this.#lastId, { resolve, reject });
      if (this.connection === "gone") this.#rejectPending();
      else this.#post({ kind, data, id: this.#lastId }, buffers);
    });
  }

  /**
   * Listen for what Python emits, for "welcome" (the view joined, or joined again) and for "problem".
   * @param {string} kind
   * @param {Listener} listener
   */
  on(kind, listener) {
    this.#listeners.set(kind, [...(this.#listeners.get(kind) ?? []), listener]);
  }

  /**
   * Follow a value that Python shares, or "connection".
   * @param {string} key
   * @param {(value: any) => void} listener
   */
  watch(key, listener) {
    this.on(`state:${key}`, listener);
    if (key in this.state) listener(this.state[key]);
  }

  /**
   * Call this view's own listeners, as though Python had emitted `kind`.
   * @param {string} kind
   * @param {unknown} [data]
   * @param {DataView<ArrayBuffer>[]} [buffers]
   */
  announce(kind, data, buffers = []) {
    for (const listener of this.#listeners.get(kind) ?? []) listener(data, buffers);
  }

  /** Show an error to the user. @param {Error} error */
  report = (error) => this.announce("problem", error.message);

  /** @param {object} message @param {ArrayBuffer[]} buffers */
  #post(message, buffers) {
    if (this.#backlog) this.#backlog.push([message, buffers]);
    else this.#transmit(message, buffers, this.#fast);
  }

  /** @param {object} message @param {ArrayBuffer[]} buffers @param {boolean} fast */
  #transmit(message, buffers, fast) {
    if (this.connection === "gone") return;
    const signed = { ...message, view: this.#view };
    if (fast) this.#control?.send(signed, buffers);
    else {
      // marimo posts each message by itself, so a release could overtake its press. Its `send` can be awaited.
      this.#sent = this.#sent.then(() => this.#model.send(signed, undefined, buffers)).catch(() => {});
    }
  }

  #ping() {
    // Counting pings, not time, means that a page which was itself asleep does not blame the kernel.
    if (++this.#silentPings * PING_MS > SILENCE_MS) this.#setConnection("lost");
    if (this.#backlog) {
      this.#control?.useWidgetType();
      // A server may filter the control channel. The ordinary route keeps what it is sent, so once is enough.
      if (this.#control && this.#silentPings === 2) this.#transmit({ kind: "ping" }, [], false);
      if (this.#control) this.#transmit({ kind: "join" }, [], true);
    } else if (this.#fast || this.connection === "open") {
      for (const message of [{ kind: "ping" }, ...this.#repeated.values()]) this.#post(message, []);
    } else if (this.#silentPings % 10 === 0) {
      this.#transmit({ kind: "ping" }, [], false);
    }
  }

  /**
   * @param {{ serial: number, kind: string, data: any, view: string | null }} message
   * @param {DataView<ArrayBuffer>[]} buffers
   */
  #receive({ serial, kind, data, view }, buffers) {
    const missed = !this.#backlog && serial !== this.#serial + 1;
    this.#serial = serial;
    if (missed) {
      this.#rejectPending();
      this.send("join");
    }
    if (view !== null && view !== this.#view) return;
    if (kind === "welcome") this.#welcome(data.fast);
    if (this.#backlog) return;
    this.#silentPings = 0;
    if (kind === "beat") this.#setConnection(data.busy && !this.#fast ? "waiting" : "open");
    else if (kind === "reply") this.#settle(data, buffers);
    else if (kind === "state") this.#update(data);
    else this.announce(kind, data, buffers);
  }

  /** @param {boolean} fast */
  #welcome(fast) {
    const early = this.#backlog ?? [];
    this.#backlog = null;
    this.#fast = fast;
    this.#setConnection("open");
    for (const [message, buffers] of early) this.#post(message, buffers);
  }

  /** @param {{ id: number | null, value?: unknown, error?: string, name?: string }} reply
   * @param {DataView<ArrayBuffer>[]} buffers */
  #settle({ id, value, error, name }, buffers) {
    const asked = this.#pending.get(id ?? 0);
    this.#pending.delete(id ?? 0);
    if (error === undefined) asked?.resolve({ value, buffers });
    else if (asked) asked.reject(Object.assign(new Error(error), { name }));
    else this.announce("problem", error);
  }

  /** @param {Record<string, unknown>} changes */
  #update(changes) {
    Object.assign(this.state, changes);
    for (const [key, value] of Object.entries(changes)) this.announce(`state:${key}`, value);
  }

  /** @param {Connection} connection */
  #setConnection(connection) {
    if (this.connection === connection || this.connection === "gone") return;
    this.#update({ connection });
    if (connection === "gone") this.#rejectPending();
  }

  #rejectPending() {
    for (const [id, { reject }] of this.#pending) {
      if (this.#repeated.has(id) && this.connection !== "gone") continue;
      reject(new Error("The kernel's answer was lost."));
      this.#pending.delete(id);
    }
  }
}
