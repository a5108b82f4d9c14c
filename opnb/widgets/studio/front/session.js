// One view's state, and its requests. A view asks for an overview only when it has drawn the last one.

import { holds, middle, smallest } from "./boxes.js";

/** @import { Box, Point, Overview } from "./types" */
/**
 * @typedef {object} Tool
 * @property {string} edit @property {string} hint @property {boolean} [creates]
 * @property {boolean} [dot] A click will do.
 * @property {(box: Box) => void} [use] Takes each drag or click, in place of `edit`.
 * @property {Box[]} [boxes] Those gathered so far, on `frame`. @property {number} [frame]
 * @property {{ box: Box, right: boolean }[]} [marks] Corrections that are being learnt.
 */
/** @typedef {{ box?: Box } & Record<string, unknown>} Given */

export class Session {
  /** @type {Overview | undefined} */
  overview;
  /** @type {ImageBitmap | undefined} */
  picture;
  /** @type {ImageBitmap | undefined} */
  colorMask;
  /** @type {Tool | null} */
  tool = null;
  /** @type {Point | null} A point on the chosen match. */
  picked = null;
  /** @type {object | null} A colour that is being tried. */
  draft = null;
  label = "";
  look = 0;
  showing = false;
  /** An entry is being made, and has no label yet. */
  creating = false;
  #epoch = 0;
  /** @type {Promise<void> | null} */
  #looking = null;
  /** @type {Promise<unknown>} The making or renaming of an entry, whose label the next gesture needs. */
  #naming = Promise.resolve();
  #stale = false;

  /** @param {import("../../front/link.js").Link} link */
  constructor(link) {
    this.link = link;
  }

  get entry() {
    return this.overview?.entries.find(({ label }) => label === this.label);
  }

  get detail() {
    return this.overview?.detail?.label === this.label ? this.overview.detail : undefined;
  }

  get candidate() {
    const { picked } = this;
    return smallest(this.detail?.scores?.candidates.filter(({ box }) => picked && holds(box, picked)) ?? []);
  }

  /** The box that has handles. */
  get box() {
    if (this.candidate?.found) return this.candidate.box;
    return this.detail?.placing.boxed ? this.entry?.area : null;
  }

  /** @param {() => void} listener */
  on(listener) {
    this.link.on("changed", listener);
  }

  /** @param {Partial<Session>} changes */
  set(changes) {
    const another = "label" in changes && changes.label !== this.label;
    Object.assign(this, another && { picked: null, draft: null, look: 0 }, changes);
    this.link.announce("changed");
    if (another || "draft" in changes) this.refresh();
  }

  /** Resolves once the overview is up to date. */
  refresh() {
    this.#stale = true;
    this.#looking ??= Promise.resolve().then(async () => {
      while (this.#stale && this.showing) {
        this.#stale = false;
        await this.#look().catch(({ message }) => this.link.announce("problem", message));
      }
      this.#looking = null;
    });
    return this.#looking;
  }

  async #look() {
    const epoch = this.#epoch;
    const asked = { has: this.overview?.frame?.id, label: this.label, draft: this.draft };
    const { value: overview, buffers } = await this.link.requestBytes("look", asked);
    const [picture, colorMask] = await Promise.all(
      buffers.map((png) => (png.byteLength ? createImageBitmap(new Blob([png])) : undefined)),
    );
    if (epoch !== this.#epoch) return;
    this.colorMask?.close();
    if (picture) this.picture?.close();
    this.set({ overview, colorMask, picture: overview.frame ? (picture ?? this.picture) : undefined });
  }

  /** Stay on the frame that is drawn now, not on a newer one that is on its way. */
  freeze() {
    if (!this.overview?.live || !this.overview.frame) return;
    this.#epoch++;
    this.overview.live = false;
    this.link.send("show", { id: this.overview.frame.id });
    this.set({});
  }

  /** @param {string} kind @param {object} [data] @param {ArrayBuffer[]} [buffers] */
  async ask(kind, data, buffers) {
    this.link.announce("busy", true);
    try {
      const answer = await this.link.request(kind, data, buffers);
      this.link.announce(answer?.ok === false ? "problem" : "note", answer?.message);
      return answer;
    } catch (error) {
      this.link.announce("problem", /** @type {Error} */ (error).message);
    } finally {
      this.link.announce("busy", false);
    }
  }

  /** @param {string} edit @param {Given} [given] */
  edit(edit, given = {}) {
    const frame = this.overview?.frame?.id;
    return this.#naming.then(() => this.#send(edit, given, frame));
  }

  /**
   * Make an entry. Its name can be typed from this moment on, however long the kernel takes to answer.
   * @param {string} edit @param {Given} given
   */
  async create(edit, given) {
    const { tool } = this;
    this.#naming = this.#naming.then(() => this.set({ label: "" }));
    const made = this.edit(edit, given);
    this.#naming = made;
    this.set({ creating: true, tool: null });
    this.link.announce("name");
    const done = await made;
    this.set({ creating: false, tool: this.tool ?? (done ? null : tool) });
  }

  /** @param {string} edit @param {Given} given @param {number | undefined} frame */
  async #send(edit, given, frame) {
    const { label } = this;
    if (edit === "rename" && !label) return;
    const done = await this.ask("edit", { edit, label, given, frame });
    if (!done) this.link.announce("revert");
    if (this.label !== label) return done;
    // An overview from before the gesture would put its box back for a moment.
    this.#epoch++;
    if (done && edit === "rename") {
      for (const named of [this.entry, this.detail, this]) if (named) named.label = done.label;
    } else if (done) this.set({ label: done.label });
    this.set({ draft: null, picked: done && given.box ? middle(given.box) : this.picked });
    return done;
  }

  /** @param {"undo" | "redo"} verb */
  async step(verb) {
    await this.#naming;
    await this.ask(verb);
  }

  /** @param {string} to */
  rename(to) {
    this.#naming = this.edit("rename", { to });
  }
}
