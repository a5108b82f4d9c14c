/** Seeded randomness, so that one seed always gives one world. */

/** @typedef {() => number} Random A number from 0 up to 1. */

/** @param {number} value */
function scramble(value) {
  const once = Math.imul(value ^ (value >>> 16), 0x7feb352d);
  const twice = Math.imul(once ^ (once >>> 15), 0x846ca68b);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/**
 * @param {string} name Each name has a sequence of its own.
 * @returns {Random}
 */
export function seeded(name) {
  let state = [...name].reduce((sum, letter) => scramble(sum + letter.charCodeAt(0)), 1);
  return () => scramble(++state) / 2 ** 32;
}

/**
 * A whole number from `low` to `high`, both included.
 * @param {Random} random
 * @param {number} low
 * @param {number} high
 */
export function between(random, low, high) {
  return low + Math.floor(random() * (high - low + 1));
}

/**
 * Smooth hills from 0 to 1, about `size` pixels across.
 * @param {Random} random
 * @param {number} size
 * @returns {(x: number, y: number) => number}
 */
export function hills(random, size) {
  const side = 128;
  const heights = Array.from({ length: side * side }, random);
  /** @type {(from: number, to: number, at: number) => number} */
  const ease = (from, to, at) => from + (to - from) * (at % 1) ** 2 * (3 - 2 * (at % 1));
  return (x, y) => {
    const corner = Math.floor(y / size) * side + Math.floor(x / size);
    const top = ease(heights[corner], heights[corner + 1], x / size);
    const bottom = ease(heights[corner + side], heights[corner + side + 1], x / size);
    return ease(top, bottom, y / size);
  };
}
