/** Joins the game to the page: its size, its input, its clock, and the state that tests read. */

import { ART } from "./art.js";
import { Game, TICK } from "./game.js";
import { paintGround } from "./ground.js";
import { DISMISS, HEIGHT, SLOTS, WIDTH } from "./layout.js";
import { boxOf, pictureOf } from "./scenery.js";
import { View } from "./view.js";

const LONGEST_FRAME = 0.25;
const CLICKS_KEPT = 1000;

const query = new URLSearchParams(location.search);
const seed = query.get("seed") ?? "1";
const speed = Math.min(1000, Math.max(0, Number(query.get("speed") ?? 1) || 0));
const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const game = new Game(seed, query.get("surprises") !== "0");
const view = new View(canvas, paintGround(seed));

const place = { x: 0, y: 0, zoom: 1 };
let pointer = { x: -1, y: -1 };
/** @type {Set<string>} */
const keys = new Set();
/** @type {string[]} */
const clicks = [];
let buttons = 0;
let lastInput = 0;

/** Centre the canvas at the largest whole number of device pixels to a game pixel. */
function fit() {
  const [width, height] = [innerWidth, innerHeight].map((side) => Math.round(side * devicePixelRatio));
  const room = Math.min(width / WIDTH, height / HEIGHT);
  place.zoom = Math.floor(room) || room;
  place.x = Math.floor((width - WIDTH * place.zoom) / 2);
  place.y = Math.floor((height - HEIGHT * place.zoom) / 2);
  canvas.style.left = `${place.x / devicePixelRatio}px`;
  canvas.style.top = `${place.y / devicePixelRatio}px`;
  canvas.style.width = `${(WIDTH * place.zoom) / devicePixelRatio}px`;
}

/** @param {PointerEvent} event */
function track(event) {
  pointer = {
    x: Math.floor((event.clientX * devicePixelRatio - place.x) / place.zoom),
    y: Math.floor((event.clientY * devicePixelRatio - place.y) / place.zoom),
  };
  buttons = event.buttons;
  lastInput = Date.now();
}

addEventListener("resize", fit);
addEventListener("contextmenu", (event) => event.preventDefault());
addEventListener("pointermove", track);
addEventListener("pointerup", track);
addEventListener("pointerdown", (event) => {
  track(event);
  if (event.button === 0 && clicks.push(game.click(pointer)) > CLICKS_KEPT) clicks.shift();
});
addEventListener("keydown", (event) => {
  keys.add(event.code);
  lastInput = Date.now();
  if (!event.ctrlKey && !event.metaKey) game.type(event.key);
});
addEventListener("keyup", (event) => {
  keys.delete(event.code);
  lastInput = Date.now();
});

let [clock, owed] = [performance.now(), 0];

/** @param {number} now */
function frame(now) {
  owed += Math.min(LONGEST_FRAME, Math.max(0, now - clock) / 1000) * speed;
  clock = now;
  const dx = Number(keys.has("ArrowRight")) - Number(keys.has("ArrowLeft"));
  const dy = Number(keys.has("ArrowDown")) - Number(keys.has("ArrowUp"));
  for (; owed >= TICK; owed -= TICK) {
    if (dx || dy) game.walk({ x: game.player.x + dx * 3, y: game.player.y + dy * 3 });
    game.tick();
  }
  view.draw(game, game.describe(pointer));
  requestAnimationFrame(frame);
}

/** @param {import("./layout.js").Box} box */
function inFrame({ x, y, w, h }) {
  return [place.x + x * place.zoom, place.y + y * place.zoom, w * place.zoom, h * place.zoom];
}

/** The truth, for tests to judge a bot by. Boxes are in frame pixels. */
function state() {
  return {
    time: game.time,
    logs: game.inventory.filter((item) => item === "log").length,
    ore: game.inventory.filter((item) => item === "ore").length,
    inventory: game.inventory,
    bank: game.bank,
    gathered: game.gathered,
    busy: Boolean(game.task ?? game.player.goal),
    dialog: game.dialog && { text: game.dialog, dismiss: inFrame(DISMISS) },
    dismissed: game.dismissed,
    chat: game.chat.map((line) => line.text),
    hover: game.describe(pointer),
    things: game.things.map((thing) => ({
      kind: thing.kind,
      ready: !thing.backAt,
      box: inFrame(boxOf(pictureOf(thing), thing)),
    })),
    player: inFrame(boxOf(ART.standing[0], game.player)),
    chicken: inFrame(boxOf(ART.chicken[0], game.chicken)),
    slots: SLOTS.map(inFrame),
    clicks,
    keys: [...keys],
    buttons,
    lastInput,
  };
}

fit();
frame(clock);
Object.assign(window, { grove: { state } });
