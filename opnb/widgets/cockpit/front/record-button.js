// The record button. The Python that it yields appears in the transcript.

import { button } from "../../front/dom.js";

/** @param {import("./shell.js").Shell} shell */
export function recording(shell) {
  const { link } = shell;
  const press = async () => {
    shell.stage.release();
    record.disabled = true;
    await shell.ask(link.state.recording === null ? "record.start" : "record.finish");
    record.disabled = false;
  };
  const record = button("Record", press, {
    icon: "record",
    text: "Record",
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
