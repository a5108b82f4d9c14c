/** Draws a game. A part is drawn again only when it has changed, so a still game is a still page. */

import { ART } from "./art.js";
import { textWidth, write } from "./font.js";
import { CHAT, CHAT_LINES, DIALOG, DISMISS, PANEL, SLOTS, WORLD } from "./layout.js";
import { boxOf, pictureOf } from "./scenery.js";

/** @typedef {import("./game.js").Game} Game */
/** @typedef {import("./layout.js").Box} Box */

const [WHITE, YELLOW, CYAN, DIM] = ["#ffffff", "#ffff00", "#00ffff", "#9a8d78"];
const WOOD = { face: "#3b3025", light: "#5d4c39", dark: "#1f1913" };
const SLOT = { face: "#574838", light: "#2a221a", dark: "#6b5a46" };
const SLATE = { face: "#1c1914", light: "#5d4c39", dark: "#0e0c09" };
const BUTTON = { face: "#2f6f8f", light: "#62a9c9", dark: "#173c50" };

export class View {
  /** @type {Map<Box, string>} */
  shown = new Map();

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {HTMLCanvasElement} ground
   */
  constructor(canvas, ground) {
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
    this.ground = ground;
  }

  /**
   * @param {Game} game
   * @param {string} hover
   */
  draw(game, hover) {
    const figures = figuresOf(game);
    const world = [figures.map(({ box, pose }) => [box, pose]), hover, game.cross, game.dialog];
    if (this.stale(WORLD, world)) this.drawWorld(game, figures, hover);
    if (this.stale(CHAT, [game.chat, game.typing])) this.drawChat(game);
    if (this.stale(PANEL, [game.inventory, game.bank])) this.drawPanel(game);
  }

  /**
   * @param {Box} part
   * @param {unknown} content
   */
  stale(part, content) {
    const before = this.shown.get(part);
    return this.shown.set(part, JSON.stringify(content)).get(part) !== before;
  }

  /**
   * @param {Game} game
   * @param {ReturnType<typeof figuresOf>} figures
   * @param {string} hover
   */
  drawWorld({ cross, dialog }, figures, hover) {
    const { pen } = this;
    pen.save();
    pen.beginPath();
    pen.rect(WORLD.x, WORLD.y, WORLD.w, WORLD.h);
    pen.clip();
    pen.drawImage(this.ground, 0, 0);
    pen.fillStyle = "#0003";
    for (const { box } of figures) {
      for (const [row, inset] of [4, 1, 1, 4].entries()) {
        pen.fillRect(box.x + inset, box.y + box.h - 2 + row, box.w - 2 * inset, 1);
      }
    }
    for (const { picture, box } of figures) pen.drawImage(picture, box.x, box.y);
    if (cross) {
      pen.fillStyle = cross.acts ? "#ff3b30" : "#ffe14d";
      for (let step = -4; step <= 3; step++) {
        pen.fillRect(cross.x + step, cross.y + step, 2, 2);
        pen.fillRect(cross.x + step, cross.y - step - 1, 2, 2);
      }
    }
    if (hover) {
      const [name, action] = hover.split(":");
      write(pen, `:${action}`, write(pen, name, 6, 14, CYAN), 14, WHITE);
    }
    if (dialog) {
      this.bevel(DIALOG, WOOD);
      this.centre(dialog[0], DIALOG, 24, YELLOW);
      this.centre(dialog[1], DIALOG, 46, WHITE);
      this.bevel(DISMISS, BUTTON);
      this.centre("Dismiss", DISMISS, 14, WHITE);
    }
    pen.restore();
  }

  /** @param {Game} game */
  drawChat({ chat, typing }) {
    this.bevel(CHAT, SLATE);
    for (const [index, line] of chat.entries()) {
      const baseline = CHAT.y + 14 + (CHAT_LINES - chat.length + index) * 12;
      const clock = new Date(line.time * 1000).toISOString().slice(14, 19);
      write(this.pen, clock, 6, baseline, DIM);
      write(this.pen, line.text, 42, baseline, line.spoken ? YELLOW : WHITE);
    }
    write(this.pen, `${typing}*`, 6, CHAT.y + 75, YELLOW);
  }

  /** @param {Game} game */
  drawPanel({ inventory, bank }) {
    this.bevel(PANEL, WOOD);
    this.centre("Inventory", PANEL, 17, YELLOW);
    for (const [index, slot] of SLOTS.entries()) {
      this.bevel(slot, SLOT);
      const item = inventory[index];
      if (!item) continue;
      const { width, height } = ART[item];
      this.pen.drawImage(ART[item], slot.x + ((slot.w - width) >> 1), slot.y + ((slot.h - height) >> 1));
    }
    const ledger = { x: 492, y: 286, w: 140, h: 66 };
    this.bevel(ledger, SLATE);
    this.centre("In the bank", ledger, 18, YELLOW);
    write(this.pen, `Logs: ${bank.log}`, 502, 324, WHITE);
    write(this.pen, `Ore: ${bank.ore}`, 502, 341, WHITE);
  }

  /**
   * @param {Box} box
   * @param {typeof WOOD} colors
   */
  bevel({ x, y, w, h }, { face, light, dark }) {
    const { pen } = this;
    pen.fillStyle = dark;
    pen.fillRect(x, y, w, h);
    pen.fillStyle = light;
    pen.fillRect(x, y, w - 1, h - 1);
    pen.fillStyle = face;
    pen.fillRect(x + 1, y + 1, w - 2, h - 2);
  }

  /**
   * @param {string} text
   * @param {Box} box
   * @param {number} baseline From the top of the box.
   * @param {string} color
   */
  centre(text, box, baseline, color) {
    write(this.pen, text, box.x + ((box.w - textWidth(text)) >> 1), box.y + baseline, color);
  }
}

/**
 * Everything that stands on the ground, from back to front.
 * @param {Game} game
 */
function figuresOf({ things, player, chicken, task, time }) {
  const beat = Math.floor(time * 8) % 2 === 1;
  const stance = beat && player.goal ? "striding" : beat && task ? "swinging" : "standing";
  return [
    ...things.map((thing) => ({ foot: thing, picture: pictureOf(thing), pose: thing.backAt })),
    { foot: player, picture: ART[stance][Number(player.left)], pose: [stance, player.left] },
    { foot: chicken, picture: ART.chicken[Number(chicken.left)], pose: chicken.left },
  ]
    .map(({ foot, picture, pose }) => ({ picture, pose, box: boxOf(picture, foot) }))
    .sort((a, b) => a.box.y + a.box.h - b.box.y - b.box.h);
}
