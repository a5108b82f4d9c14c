/** Where things are on the 640x360 canvas. */

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{x: number, y: number, w: number, h: number}} Box */

export const WIDTH = 640;
export const HEIGHT = 360;
export const WORLD = { x: 0, y: 0, w: 484, h: 280 };
export const CHAT = { x: 0, y: 280, w: 484, h: 80 };
export const PANEL = { x: 484, y: 0, w: 156, h: 360 };
export const DIALOG = { x: 122, y: 88, w: 240, h: 96 };
export const DISMISS = { x: 206, y: 152, w: 72, h: 20 };
export const CHAT_LINES = 5;

/** The inventory, row by row: 7 rows of 4, with a gutter of 4. */
export const SLOTS = Array.from({ length: 28 }, (_, index) => ({
  x: 492 + (index % 4) * 36,
  y: 26 + Math.floor(index / 4) * 36,
  w: 32,
  h: 32,
}));

/**
 * @param {Box} box
 * @param {Point} point
 */
export function holds(box, { x, y }) {
  return x >= box.x && x < box.x + box.w && y >= box.y && y < box.y + box.h;
}
