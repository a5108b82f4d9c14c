// The cockpit's entry. Each part takes the shell, adds itself to it, and talks to the Python module of its name.

import { asks } from "./approvals.js";
import { browsing } from "./browser-bar.js";
import { capturing } from "./capture-tool.js";
import { chat } from "./chat.js";
import { history } from "./history.js";
import { layout } from "./layout.js";
import { outlines } from "./map-panel.js";
import { prompts } from "./page-prompts.js";
import { transcript } from "./python-log.js";
import { recording } from "./record-button.js";
import { driving } from "./run-controls.js";
import { Shell } from "./shell.js";
import { steering } from "./steering.js";
import { review } from "./step-viewer.js";
import { studio } from "./studio-button.js";
import { picker } from "./surface-picker.js";
import { tasks } from "./tasks.js";
import { trace } from "./trace.js";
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
