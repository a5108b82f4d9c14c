/** Every picture in Grove. They are the same on every seed. */

import { between, seeded } from "./random.js";

/** @typedef {(x: number, y: number) => string | undefined} Shader A pixel's colour, if it has one. */

const OUTLINE = "#1b1a12";
const OAK = ["#17482a", "#1f6433", "#2f8540", "#52a84c", "#86cf63"];
const MAPLE = ["#6b2416", "#963618", "#c4561f", "#e5842c", "#f7b84b"];
const BARK = ["#4a2c18", "#6b4223", "#8c5b30"];
const STONE = ["#45464f", "#5f616b", "#7c7f89", "#a0a3ab", "#c3c5ca"];
const COPPER = ["#a8481c", "#e07a2c", "#ffc070"];

/** @type {Record<string, string>} */
const INKS = {
  b: BARK[0],
  B: BARK[1],
  n: BARK[2],
  c: "#e3bd7d",
  C: "#b98a4e",
  s: "#f0c39a",
  k: "#23202b",
  t: "#3d62c2",
  T: "#2b468f",
  w: "#f6f1e4",
  W: "#cfc6b2",
  r: "#d23c34",
  y: "#f2c23e",
  Y: "#b8862a",
  i: STONE[3],
  I: STONE[1],
};

/**
 * A picture with a one-pixel outline round whatever `shader` colours.
 * @param {number} width
 * @param {number} height
 * @param {Shader} shader
 */
function paint(width, height, shader) {
  const canvas = Object.assign(document.createElement("canvas"), { width: width + 2, height: height + 2 });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  /** @type {Shader} */
  const at = (x, y) => (x >= 0 && y >= 0 && x < width && y < height ? shader(x, y) : undefined);
  for (let y = -1; y <= height; y++) {
    for (let x = -1; x <= width; x++) {
      const beside = at(x - 1, y) ?? at(x + 1, y) ?? at(x, y - 1) ?? at(x, y + 1);
      pen.fillStyle = at(x, y) ?? (beside ? OUTLINE : "transparent");
      pen.fillRect(x + 1, y + 1, 1, 1);
    }
  }
  return canvas;
}

/**
 * A picture from rows of `INKS` letters, facing right and then left.
 * @param {string} drawing
 */
function sketch(drawing) {
  const rows = drawing.trim().split(/\s+/);
  const width = rows[0].length;
  return [
    paint(width, rows.length, (x, y) => INKS[rows[y][x]]),
    paint(width, rows.length, (x, y) => INKS[rows[y][width - 1 - x]]),
  ];
}

/**
 * Overlapping balls lit from the top left. Later ones are in front.
 * @param {number[][]} balls Each is x, y and radius.
 * @param {string[]} shades From dark to light.
 * @returns {Shader}
 */
function lumps(balls, shades) {
  return (x, y) => {
    const ball = balls.findLast(([cx, cy, radius]) => Math.hypot(x - cx, y - cy) < radius);
    if (!ball) return undefined;
    const [cx, cy, radius] = ball;
    const light = 0.5 - ((x - cx) * 0.25 + (y - cy) * 0.4) / radius + (seeded(`${x},${y}`)() - 0.5) * 0.22;
    return shades[Math.max(0, Math.min(shades.length - 1, Math.floor(light * shades.length)))];
  };
}

/** @param {string[]} leaves */
function tree(leaves) {
  const crown = lumps(
    [
      [13, 7, 7.5],
      [6, 13, 6.5],
      [20, 13, 6.5],
      [9, 19, 5.5],
      [18, 19, 5.5],
      [13, 14, 6],
    ],
    leaves,
  );
  /** @type {Shader} */
  const trunk = (x, y) => {
    if (y < 20 || Math.abs(x - 13) > 2 + Math.max(0, y - 31)) return undefined;
    return BARK[y < 26 || x > 14 ? 0 : x > 12 || y % 4 === 0 ? 1 : 2];
  };
  return paint(27, 34, (x, y) => crown(x, y) ?? trunk(x, y));
}

/**
 * @param {number[][]} balls
 * @param {number[][]} nuggets
 * @param {number} width
 * @param {number} height
 */
function stone(balls, nuggets, width, height) {
  const [body, copper] = [lumps(balls, STONE), lumps(nuggets, COPPER)];
  return paint(width, height, (x, y) => body(x, y) && (copper(x, y) ?? body(x, y)));
}

const BOULDER = [
  [11, 8, 8.4],
  [18, 13, 5.5],
  [5, 13, 5.5],
];
const VEINS = [
  [8, 5, 2.3],
  [14, 8, 2.3],
  [5, 12, 2.1],
  [11, 13, 1.8],
  [19, 12, 2.1],
];

/** Two logs, with their cut ends to the lower left. */
function logs() {
  return paint(24, 19, (x, y) => {
    for (const [endX, endY] of [
      [9, 14],
      [4, 9],
    ]) {
      const fromEnd = Math.hypot(x - endX, y - endY);
      if (fromEnd < 4.2) return fromEnd > 3.2 ? BARK[0] : Math.round(fromEnd) === 2 ? INKS.C : INKS.c;
      const along = (x - endX) * 0.9 - (y - endY) * 0.44;
      const across = (x - endX) * 0.44 + (y - endY) * 0.9;
      if (along > 0 && along < 14 && Math.abs(across) < 4) {
        const knot = between(seeded(`${x >> 1},${y}`), 0, 6) === 0;
        return BARK[across > 2 || knot ? 0 : across > -1 ? 1 : 2];
      }
    }
    return undefined;
  });
}

const BODY = `
  ..bbbbb.... .bbbbbbb... .bbsssss... .bssksks... ..ssssss... ...ssss.... ..tttttt... .Ttttttts..
  .sTttttts.. .sTtttt.... ..YYyYY....`;
const SWING = `
  ..bbbbb.iI. .bbbbbbbiin .bbsssssi.n .bssksks..n ..ssssss..n ...ssss..sn ..ttttttts. .Ttttttt...
  .sTtttt.... .sTtttt.... ..YYyYY....`;
const STANDING = "..kkkkk.... ..kk.kk.... ..kk.kk.... ..BB.BBB...";
const STRIDING = "..kkkkk.... .kkk.kkk... .kk...kk... BBB...BBB..";

export const ART = {
  tree: tree(OAK),
  maple: tree(MAPLE),
  stump: sketch("..cCCCc.. .ccCcCcc. .bcccccb. .nnBBBbb. .nnBBBbb. nnBBBBBbb")[0],
  rock: stone(BOULDER, VEINS, 24, 17),
  rubble: stone(BOULDER, [], 24, 17),
  log: logs(),
  ore: stone(
    [
      [10, 7, 7.4],
      [5, 11, 5],
      [14, 12, 4.6],
    ],
    [
      [10, 6, 4.2],
      [5, 11, 2.6],
      [14, 12, 2.6],
    ],
    19,
    17,
  ),
  bank: sketch(`
    ...YyynnnnnnnnnnnnyyY... .nnYyynnnnnnnnnnnnyyYnn. nnnYyynnnnnnnnnnnnyyYnnB nBBYyyBBBBBBBBBBBByyYBBb
    nnnYyynnnnnnnnnnnnyyYnnB BBBYyyBBBBBBBBBBBByyYBBb BBBYyyBBBByyyyBBBByyYBBb YYYYYYYYYYywwyYYYYYYYYYY
    bbbbbbbbbbykkybbbbbbbbbb BBBYyyBBBBykkyBBBByyYBBb nnnYyynnnnyykynnnnyyYnnB BBBYyyBBBBYYYYBBBByyYBBb
    bbbYyybbbbbbbbbbbbyyYbbb nnnYyynnnnnnnnnnnnyyYnnB BBBYyyBBBBBBBBBBBByyYBBb BBBYyyBBBBBBBBBBBByyYBBb
    YYYYYYYYYYYYYYYYYYYYYYYY`)[0],
  chicken: sketch(`
    .......rr.. ......wwww. w.....wwkwy ww....wwwr. wwwwwwwww.. wwWWWwwww.. .wwWWwwww.. ..WwwwwW...
    ....y.y.... ....y.yy...`),
  standing: sketch(`${BODY} ${STANDING}`),
  striding: sketch(`${BODY} ${STRIDING}`),
  swinging: sketch(`${SWING} ${STANDING}`),
};
