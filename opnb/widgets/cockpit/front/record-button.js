// The record button. The Python that it yields appears under the picture.

import { textButton } from "../../front/dom.js";

/** @param {Shell} shell */
export function recordButton(shell) {
  const { link } = shell;
  const press = async () => {
    shell.stage.showLive();
    record.disabled = true;
    await shell.ask(link.state.recording === null ? "record.start" : "record.finish");
    record.disabled = false;
  };
  const record = textButton("Record", "record", press, {
    kind: "opnb-record",
    title: "Play by hand, and get a macro",
  });
  link.watch("recording", (/** @type {number | null} */ count) => {
    record.ariaPressed = String(count !== null);
    record.ariaLabel = count === null ? "Record" : "Finish recording";
    record.children[1].textContent = count === null ? "Record" : `Finish · ${count}`;
  });
  shell.tools.append(record);
}
