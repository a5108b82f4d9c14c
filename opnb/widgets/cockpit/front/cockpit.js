// The cockpit's entry. Each part takes the shell, adds itself to it, and talks to the Python module of its name.

import { approvalCards } from "./approvals.js";
import { browserBar } from "./browser-bar.js";
import { captureTool } from "./capture-tool.js";
import { chat } from "./chat.js";
import { history } from "./history.js";
import { layout } from "./layout.js";
import { mapPanel } from "./map-panel.js";
import { pagePrompts } from "./page-prompts.js";
import { pythonLog } from "./python-log.js";
import { recordButton } from "./record-button.js";
import { runControls } from "./run-controls.js";
import { scenePanel } from "./scene-panel.js";
import { Shell } from "./shell.js";
import { steering } from "./steering.js";
import { stepViewer } from "./step-viewer.js";
import { studioButton } from "./studio-button.js";
import { surfacePicker } from "./surface-picker.js";
import { tasks } from "./tasks.js";
import { trace } from "./trace.js";
import { voice } from "./voice.js";

const PARTS = [
  surfacePicker,
  runControls,
  browserBar,
  pagePrompts,
  steering,
  captureTool,
  recordButton,
  studioButton,
  trace,
  stepViewer,
  mapPanel,
  scenePanel,
  approvalCards,
  tasks,
  history,
  chat,
  pythonLog,
  voice,
  layout,
];

/** @param {{ el: HTMLElement, link: Link, model: WidgetModel }} view */
export function render({ el, link, model }) {
  const shell = new Shell(el, link, model);
  for (const part of PARTS) part(shell);
}
