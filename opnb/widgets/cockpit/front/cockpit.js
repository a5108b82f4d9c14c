// The cockpit's entry. Each part takes the shell, adds itself to it, and talks to the Python module of its name.

import { asks } from "./asks.js";
import { browsing } from "./browsing.js";
import { capturing } from "./capturing.js";
import { chat } from "./chat.js";
import { driving } from "./driving.js";
import { history } from "./history.js";
import { layout } from "./layout.js";
import { outlines } from "./outlines.js";
import { picker } from "./picker.js";
import { prompts } from "./prompts.js";
import { recording } from "./recording.js";
import { review } from "./review.js";
import { Shell } from "./shell.js";
import { steering } from "./steering.js";
import { studio } from "./studio.js";
import { tasks } from "./tasks.js";
import { trace } from "./trace.js";
import { transcript } from "./transcript.js";
import { voice } from "./voice.js";

const PARTS = [
  picker,
  driving,
  browsing,
  prompts,
  steering,
  capturing,
  recording,
  studio,
  trace,
  review,
  outlines,
  asks,
  tasks,
  history,
  chat,
  transcript,
  voice,
  layout,
];

/** @param {{ el: HTMLElement, link: Shell["link"], model: Shell["model"] }} view */
export function render({ el, link, model }) {
  const shell = new Shell(el, link, model);
  for (const part of PARTS) part(shell);
}
