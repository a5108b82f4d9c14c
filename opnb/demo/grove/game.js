/** The rules of Grove. Times are seconds on the game's clock. */

import { ART } from "./art.js";
import { CHAT_LINES, DISMISS, holds, SLOTS, WORLD } from "./layout.js";
import { between, seeded } from "./random.js";
import { boxOf, covered, pictureOf, plant } from "./scenery.js";

/** @typedef {import("./layout.js").Point} Point */
/** @typedef {import("./scenery.js").Thing} Thing */
/** @typedef {"log" | "ore"} Item */
/** @typedef {Point & {left: boolean, goal: Point | null}} Walker */

export const TICK = 0.02;
const SWING_TIME = 0.7;
const REGROWTH_TIME = 8;
const LINE_LENGTH = 48;

const HARVESTS = /** @type {const} */ ({
  tree: { item: "log", start: "You swing your axe at the tree...", end: "You get some logs." },
  rock: { item: "ore", start: "You swing your pick at the rock...", end: "You mine some copper ore." },
});
const HOVERS = { tree: "Tree: Chop", maple: "Maple: Examine", rock: "Rock: Mine", bank: "Bank: Deposit" };
const VISITORS = [
  ["A wandering pedlar", "Fine weather for chopping, friend!"],
  ["The forester", "Mind that you leave the maples alone."],
  ["A lost pilgrim", "Is this the road to the coast?"],
];

export class Game {
  time = 0;
  /** @type {Walker} */
  player = { x: 210, y: 156, left: false, goal: null };
  /** @type {Walker} */
  chicken = { x: 274, y: 94, left: false, goal: null };
  /** @type {{thing: Thing, endsAt: number} | null} What the player is walking to, or working at. */
  task = null;
  /** @type {(Item | null)[]} */
  inventory = SLOTS.map(() => null);
  bank = { log: 0, ore: 0 };
  gathered = { log: 0, ore: 0 };
  /** @type {{text: string, time: number, spoken: boolean}[]} */
  chat = [];
  typing = "";
  /** @type {string[] | null} A title and a line. The world stands still while it is open. */
  dialog = null;
  dismissed = 0;
  /** @type {(Point & {acts: boolean, until: number}) | null} The cross that marks a click. */
  cross = null;

  /**
   * @param {string} seed
   * @param {boolean} surprises
   */
  constructor(seed, surprises) {
    this.things = plant(seed);
    this.luck = seeded(`luck ${seed}`);
    this.whim = seeded(`chicken ${seed}`);
    // A first inventory is never interrupted, so that a newcomer's first macro needs no watcher.
    this.nextSurprise = surprises ? SLOTS.length + between(this.luck, 1, 6) : Infinity;
    this.say("Welcome to Grove.");
  }

  /** @param {string} text */
  say(text, spoken = false) {
    this.chat = [...this.chat, { text, time: this.time, spoken }].slice(-CHAT_LINES);
  }

  /** @param {Point} point */
  thingAt(point) {
    return this.things.find((thing) => holds(boxOf(pictureOf(thing), thing), point));
  }

  /**
   * What the hover line says of a point.
   * @param {Point} point
   */
  describe(point) {
    if (this.dialog) return "";
    const item = this.inventory[SLOTS.findIndex((slot) => holds(slot, point))];
    if (item) return item === "log" ? "Logs: Drop" : "Copper ore: Drop";
    const thing = this.thingAt(point);
    if (thing?.backAt) return thing.kind === "tree" ? "Stump: Examine" : "Rubble: Examine";
    if (thing) return HOVERS[thing.kind];
    return holds(boxOf(ART.chicken[0], this.chicken), point) ? "Chicken: Greet" : "";
  }

  /**
   * Act on a click, and name what it hit.
   * @param {Point} point
   */
  click(point) {
    if (this.dialog) {
      if (!holds(DISMISS, point)) return "nothing";
      this.dialog = null;
      this.dismissed++;
      return "dismiss";
    }
    const slot = SLOTS.findIndex((box) => holds(box, point));
    const item = this.inventory[slot];
    if (item) {
      this.inventory[slot] = null;
      this.say(item === "log" ? "You drop the logs." : "You drop the ore.");
      return item;
    }
    if (!holds(WORLD, point)) return "nothing";
    const thing = this.thingAt(point);
    this.cross = { ...point, acts: Boolean(thing), until: this.time + 0.3 };
    if (thing) {
      this.task = { thing, endsAt: 0 };
      this.player.goal = { x: thing.x + (this.player.x < thing.x ? -22 : 22), y: thing.y + 1 };
      return thing.backAt ? "spent" : thing.kind;
    }
    if (holds(boxOf(ART.chicken[0], this.chicken), point)) {
      this.say("The chicken looks you up and down.");
      return "chicken";
    }
    this.walk(point);
    return "ground";
  }

  /** @param {Point} point */
  walk(point) {
    this.task = null;
    this.player.goal = inWorld(point);
  }

  /** @param {string} key A character, Enter or Backspace. */
  type(key) {
    if (key === "Enter" && this.typing) this.say(`You: ${this.typing}`, true);
    if (key === "Enter") this.typing = "";
    else if (key === "Backspace") this.typing = this.typing.slice(0, -1);
    else if ([...key].length === 1) this.typing = (this.typing + key).slice(0, LINE_LENGTH);
  }

  tick() {
    if (this.dialog) return;
    this.time += TICK;
    if (this.cross && this.time > this.cross.until) this.cross = null;
    for (const thing of this.things) if (this.time > thing.backAt) thing.backAt = 0;
    if (!this.chicken.goal && this.whim() < TICK / 2) {
      const { x, y } = this.chicken;
      this.chicken.goal = inWorld({ x: x + between(this.whim, -50, 50), y: y + between(this.whim, -30, 30) });
    }
    this.strut();
    advance(this.player, 220);
    if (!this.task || this.player.goal) return;
    if (!this.task.endsAt) this.task = this.begin(this.task.thing);
    else if (this.time >= this.task.endsAt) this.finish(this.task);
  }

  /** The chicken keeps clear of the scenery, so that it never spoils a newcomer's first sprite. */
  strut() {
    const before = { ...this.chicken, goal: null };
    advance(this.chicken, 14);
    const crowding = (/** @type {Point} */ foot) => covered(this.things, boxOf(ART.chicken[0], foot));
    if (crowding(this.chicken) > crowding(before)) this.chicken = before;
  }

  /**
   * Deal with the thing that the player has reached, and return the work that is left to do there.
   * @param {Thing} thing
   */
  begin(thing) {
    this.player.left = thing.x < this.player.x;
    if (thing.kind === "bank") this.deposit();
    else if (thing.kind === "maple") this.say("This maple is too fine to fell.");
    else if (thing.backAt) this.say("There is nothing left here yet.");
    else if (!this.inventory.includes(null)) this.say("Your inventory is full.");
    else {
      this.say(HARVESTS[thing.kind].start);
      return { thing, endsAt: this.time + SWING_TIME };
    }
    return null;
  }

  /** @param {{thing: Thing, endsAt: number}} task */
  finish(task) {
    if (this.luck() < 0.1) {
      this.say("You slip, and try again.");
      task.endsAt += SWING_TIME;
      return;
    }
    const { item, end } = task.thing.kind === "tree" ? HARVESTS.tree : HARVESTS.rock;
    this.task = null;
    this.inventory[this.inventory.indexOf(null)] = item;
    this.gathered[item]++;
    this.say(end);
    if (item === "ore" || this.luck() < 0.5) task.thing.backAt = this.time + REGROWTH_TIME;
    if (this.gathered.log + this.gathered.ore >= this.nextSurprise) {
      this.dialog = VISITORS[between(this.luck, 0, VISITORS.length - 1)];
      this.cross = null;
      this.nextSurprise += between(this.luck, 8, 20);
    }
  }

  deposit() {
    const items = this.inventory.filter((item) => item !== null);
    for (const item of items) this.bank[item]++;
    this.inventory.fill(null);
    this.say(items.length ? "You bank your items." : "You have nothing to bank.");
  }
}

/** @param {Point} point */
function inWorld({ x, y }) {
  return { x: Math.max(8, Math.min(WORLD.w - 8, x)), y: Math.max(36, Math.min(WORLD.h - 2, y)) };
}

/**
 * @param {Walker} walker
 * @param {number} speed Pixels a second.
 */
function advance(walker, speed) {
  if (!walker.goal) return;
  const [dx, dy] = [walker.goal.x - walker.x, walker.goal.y - walker.y];
  const share = Math.min(1, (speed * TICK) / Math.hypot(dx, dy));
  walker.x += dx * share;
  walker.y += dy * share;
  if (dx) walker.left = dx < 0;
  if (share === 1) walker.goal = null;
}
