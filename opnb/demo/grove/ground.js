/** The ground of one seed: grass, dry meadow, bare earth and flowers. */

import { WORLD } from "./layout.js";
import { between, hills, seeded } from "./random.js";

const GRASS = ["#4c8a3c", "#559541", "#60a148"];
const MEADOW = ["#83a548", "#90b04f", "#9dba59"];
const EARTH = ["#94784c", "#a18555", "#ad9261"];
const PETALS = ["#f4ecd0", "#f2cf4a", "#d98ac2", "#9db7f0"];

/** @param {string} seed */
export function paintGround(seed) {
  const random = seeded(`ground ${seed}`);
  const [dryness, ragged, shade, bends] = [90, 9, 22, 70].map((size) => hills(random, size));
  const canvas = Object.assign(document.createElement("canvas"), { width: WORLD.w, height: WORLD.h });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  /** @type {(x: number, y: number) => string[]} */
  const cover = (x, y) => {
    const edge = ragged(x, y) - 0.5;
    const onPath = Math.abs(y - 100 - 110 * bends(x, 0)) < 9 + edge * 7;
    const dry = dryness(x, y) + edge * 0.12;
    return onPath || dry > 0.8 ? EARTH : dry > 0.56 ? MEADOW : GRASS;
  };
  for (let y = 0; y < WORLD.h; y += 2) {
    for (let x = 0; x < WORLD.w; x += 2) {
      pen.fillStyle = cover(x, y)[Math.floor((shade(x, y) * 0.7 + random() * 0.3) * 3)];
      pen.fillRect(x, y, 2, 2);
    }
  }
  for (let count = 0; count < 260; count++) {
    const [x, y] = [between(random, 2, WORLD.w - 4), between(random, 4, WORLD.h - 4)];
    if (cover(x, y) === EARTH) {
      pen.fillStyle = "#7b6440";
      pen.fillRect(x, y, 2, 1);
      continue;
    }
    pen.fillStyle = "#3d7534";
    for (const [dx, height] of [2, 3, 1].entries()) pen.fillRect(x + dx * 2 - 2, y - height, 1, height);
    if (count % 4 === 0) {
      pen.fillStyle = PETALS[between(random, 0, PETALS.length - 1)];
      pen.fillRect(x - 1, y - 4, 3, 1);
      pen.fillRect(x, y - 5, 1, 3);
    }
  }
  return canvas;
}
