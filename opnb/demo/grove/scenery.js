/** The things that stand in the world, and where a seed puts them. */

import { ART } from "./art.js";
import { between, seeded } from "./random.js";

/** @typedef {"tree" | "maple" | "rock" | "bank"} Kind */
/** @typedef {{kind: Kind, x: number, y: number, backAt: number}} Thing `x, y` is its foot. */

/** @type {Kind[]} */
const STOCK = ["bank", "maple", "maple", ...Array(4).fill("rock"), ...Array(9).fill("tree")];
const PLOT = { w: 64, h: 62, columns: 7, rows: 4 };
const MARGIN = 5;

/**
 * One thing to a plot, so that none hides another or the player beside it.
 * @param {string} seed
 * @returns {Thing[]}
 */
export function plant(seed) {
  const random = seeded(`scenery ${seed}`);
  const free = Array.from({ length: PLOT.columns * PLOT.rows }, (_, plot) => plot);
  return STOCK.map((kind) => {
    const [plot] = free.splice(between(random, 0, free.length - 1), 1);
    const x = 50 + (plot % PLOT.columns) * PLOT.w + between(random, -9, 9);
    const y = 72 + Math.floor(plot / PLOT.columns) * PLOT.h + between(random, -10, 10);
    return { kind, x, y, backAt: 0 };
  });
}

/** @param {Thing} thing */
export function pictureOf(thing) {
  if (!thing.backAt) return ART[thing.kind];
  return thing.kind === "tree" ? ART.stump : ART.rubble;
}

/**
 * The box of a picture whose foot is at a point.
 * @param {HTMLCanvasElement} picture
 * @param {import("./layout.js").Point} foot
 */
export function boxOf({ width, height }, { x, y }) {
  return { x: Math.round(x) - (width >> 1), y: Math.round(y) - height, w: width, h: height };
}

/**
 * How many pixels of a box lie on the things, fully grown, or in a margin round them.
 * @param {Thing[]} things
 * @param {import("./layout.js").Box} box
 */
export function covered(things, box) {
  /** @type {(start: number, size: number, other: number, otherSize: number) => number} */
  const shared = (start, size, other, otherSize) =>
    Math.max(0, Math.min(start + size + MARGIN, other + otherSize) - Math.max(start - MARGIN, other));
  return things
    .map((thing) => boxOf(ART[thing.kind], thing))
    .reduce((sum, { x, y, w, h }) => sum + shared(x, w, box.x, box.w) * shared(y, h, box.y, box.h), 0);
}
