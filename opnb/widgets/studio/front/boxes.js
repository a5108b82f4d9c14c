// The geometry of drawing and editing boxes, in frame pixels.

/** @import { Box, Point } from "./types" */

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** @param {Box} box @param {Point} point */
export const holds = ([x, y, w, h], [px, py]) => px >= x && px < x + w && py >= y && py < y + h;

/** @param {Box} box @returns {Point} */
export const middle = ([x, y, w, h]) => [x + w / 2, y + h / 2];

/** The pixel under a point, held inside the frame. @param {Point} point @param {Point} size @returns {Point} */
export const pixel = ([x, y], [w, h]) => [clamp(Math.floor(x), 0, w - 1), clamp(Math.floor(y), 0, h - 1)];

/** The box that holds both pixels. @param {Point} a @param {Point} b @returns {Box} */
export function spanning([ax, ay], [bx, by]) {
  return [Math.min(ax, bx), Math.min(ay, by), Math.abs(ax - bx) + 1, Math.abs(ay - by) + 1];
}

/**
 * Which sides of a box a point takes hold of, across and down: -1 is the near side, 1 the far, 0 neither.
 * @param {Box} box @param {Point} point @param {number} reach
 * @returns {Point | null}
 */
export function grip(box, point, reach) {
  const [across, down] = [0, 1].map((axis) => {
    const [along, length] = [point[axis] - box[axis], box[axis + 2]];
    // The middle of even a tiny box is left for moving it.
    const inside = Math.min(reach, length / 4);
    if (along < -reach || along > length + reach) return null;
    return along < inside ? -1 : along > length - inside ? 1 : 0;
  });
  return across === null || down === null ? null : [across, down];
}

/**
 * A box with the gripped sides pulled, or if none is gripped the whole of it moved, within the frame.
 * @param {Box} box @param {Point} sides @param {Point} by @param {Point} size
 * @returns {Box}
 */
export function pulled(box, sides, by, size) {
  const [[x, w], [y, h]] = [0, 1].map((axis) => {
    const [start, length, step] = [box[axis], box[axis + 2], Math.round(by[axis])];
    if (!sides[0] && !sides[1]) return [clamp(start + step, 0, Math.max(0, size[axis] - length)), length];
    if (sides[axis] >= 0) return [start, clamp(length + step * sides[axis], 1, size[axis] - start)];
    const moved = clamp(start + step, 0, start + length - 1);
    return [moved, start + length - moved];
  });
  return [x, y, w, h];
}

/** @template {{ box: Box }} T @param {T[]} items @returns {T | undefined} */
export const smallest = (items) => items.sort((a, b) => a.box[2] * a.box[3] - b.box[2] * b.box[3])[0];
