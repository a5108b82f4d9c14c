// The picture: the live feed, or a still that one tool has put in front of it.

import { div, framePoint, h, hidden } from "../../front/dom.js";
import { Feed } from "../../front/feed.js";

/**
 * @typedef {[x: number, y: number, w: number, h: number]} Box
 * @typedef {{ label: string, box: Box, color: string, score: number }} Outline
 */

export class Stage {
  /** @type {[number, number]} The size of the frame on show. */
  size = [1280, 720];
  /** Layers that the frame fills exactly. `live` takes steering, and `still` hides it. */
  live = div("opnb-layer opnb-live");
  still = hidden(div("opnb-layer"));
  picture = div("opnb-picture", this.live, this.still);
  /** It scrolls when the picture is zoomed. Cards and notes lie outside it, and stay in place. */
  viewport = div("opnb-viewport", this.picture);
  el = div("opnb-stage", this.viewport);
  stillCanvas = h("canvas", { role: "img", "aria-label": "Still frame" });
  /** @type {{ name: string, onEnd: () => void } | null} */
  #owner = null;
  #link;

  /** @param {Link} link */
  constructor(link) {
    this.#link = link;
    this.feed = new Feed(link, ({ size }) => {
      if (size && !this.#owner) this.#setSize(size);
      if (this.feed.drawn === 1) link.announce("stage.changed");
    });
    Object.assign(this.feed.canvas, { role: "img", ariaLabel: "Live feed" });
    this.live.append(this.feed.canvas);
    const resizes = new ResizeObserver(() => this.#chooseSmoothing());
    resizes.observe(this.picture);
    link.signal.addEventListener("abort", () => resizes.disconnect());
  }

  /** The name of the tool whose still is on show. */
  get stillOwner() {
    return this.#owner?.name;
  }

  /**
   * Show a still in place of the feed. `onEnd` is called when the feed or another tool's still replaces it.
   * @param {string} name
   * @param {ImageBitmap | null} image
   * @param {Node[]} layers
   * @param {() => void} onEnd
   */
  showStill(name, image, layers, onEnd) {
    if (this.stillOwner !== name) this.showLive();
    this.#owner = { name, onEnd };
    this.stillCanvas.hidden = !image;
    if (image) {
      Object.assign(this.stillCanvas, { width: image.width, height: image.height });
      this.stillCanvas.getContext("2d")?.drawImage(image, 0, 0);
      this.#setSize([image.width, image.height]);
      image.close();
    }
    this.still.replaceChildren(this.stillCanvas, ...layers);
    this.still.hidden = false;
    this.live.hidden = true;
    this.#link.announce("stage.changed");
  }

  showLive() {
    const holder = this.#owner;
    this.#owner = null;
    this.still.hidden = true;
    this.live.hidden = false;
    this.#setSize(this.feed.size ?? this.size);
    holder?.onEnd();
    this.#link.announce("stage.changed");
  }

  /** @param {{ clientX: number, clientY: number }} event */
  pointOf(event) {
    return framePoint(event, this.picture, this.size);
  }

  /** @param {[number, number]} size */
  #setSize(size) {
    this.size = size;
    if (this.el.dataset.size === size.join("×")) return;
    this.el.dataset.size = size.join("×");
    this.el.style.setProperty("--w", String(size[0]));
    this.el.style.setProperty("--h", String(size[1]));
    this.#chooseSmoothing();
  }

  #chooseSmoothing() {
    this.picture.classList.toggle(
      "opnb-enlarged",
      this.picture.clientWidth * devicePixelRatio >= 3 * this.size[0],
    );
  }
}

/**
 * Put an element of a layer at a point or over a box, in frame pixels.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {number[]} box
 */
export function place(element, box) {
  for (const [index, side] of ["left", "top", "width", "height"].slice(0, box.length).entries()) {
    element.style.setProperty(side, `calc(${box[index] * 100}% / var(${index % 2 ? "--h" : "--w"}))`);
  }
  return element;
}

/** Boxes round matches. Only the best of each label is named, so that a full inventory stays readable.
 * @param {Outline[]} matches
 */
export function drawOutlines(matches) {
  return matches.map(({ label, box, color, score }, index) => {
    const named = matches[index - 1]?.label !== label;
    const name = named && h("span", { class: box[1] < 24 && "opnb-under" }, `${label} ${score.toFixed(2)}`);
    return place(
      h("div", { class: "opnb-outline", style: `--color: ${color}`, "data-label": label }, name),
      box,
    );
  });
}

/** @param {DataView<ArrayBuffer>} bytes */
export const decode = (bytes) => createImageBitmap(new Blob([bytes]));
