// Which part of the frame the stage shows. Stage points are CSS pixels.

import { clamp } from "./boxes.js";

/** @import { Box, Point } from "./types" */

const CLOSEST = 64;

export class Camera {
  zoom = 1;
  /** @type {Point} Where the frame's top left lies on the stage. */
  origin = [0, 0];
  /** @type {Point} */
  stage = [1, 1];
  /** @type {Point} */
  frame = [1, 1];
  /** Whether the view still follows the stage's size, as it does until someone zooms. */
  fitted = true;

  get #whole() {
    return Math.min(this.stage[0] / this.frame[0], this.stage[1] / this.frame[1]);
  }

  fit() {
    this.fitted = true;
    this.zoom = Math.min(CLOSEST, this.#whole);
    this.pan([0, 0]);
  }

  /** @param {Point} stage @param {Point} frame */
  measure(stage, frame) {
    const another = String(frame) !== String(this.frame);
    [this.stage, this.frame] = [stage, frame];
    if (this.fitted || another) this.fit();
    else this.pan([0, 0]);
  }

  /** Zoom, keeping what is under the stage point `about` in place. @param {number} factor @param {Point} [about] */
  magnify(factor, about = [this.stage[0] / 2, this.stage[1] / 2]) {
    const [x, y] = this.toFrame(about);
    this.fitted = false;
    this.zoom = clamp(this.zoom * factor, Math.min(1, this.#whole), CLOSEST);
    this.origin = [about[0] - x * this.zoom, about[1] - y * this.zoom];
    this.pan([0, 0]);
  }

  /** A frame that fits stays centered, and a larger one cannot be pushed out of visibility. @param {Point} by */
  pan(by) {
    const [x, y] = [0, 1].map((axis) => {
      const spare = this.stage[axis] - this.frame[axis] * this.zoom;
      return spare > -1 ? spare / 2 : clamp(this.origin[axis] + by[axis], spare - 24, 24);
    });
    this.origin = [x, y];
  }

  /** Pan just enough to bring a frame point into view. @param {Point} point */
  reveal(point) {
    const [x, y] = this.toStage([...point, 0, 0]);
    this.pan([clamp(x, 48, this.stage[0] - 48) - x, clamp(y, 48, this.stage[1] - 48) - y]);
  }

  /** @param {Point} point @returns {Point} */
  toFrame([x, y]) {
    return [(x - this.origin[0]) / this.zoom, (y - this.origin[1]) / this.zoom];
  }

  /** @param {Box} box @returns {Box} */
  toStage([x, y, w, h]) {
    const { zoom, origin } = this;
    return [origin[0] + x * zoom, origin[1] + y * zoom, w * zoom, h * zoom];
  }
}
