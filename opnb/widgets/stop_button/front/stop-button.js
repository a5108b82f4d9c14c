// The JupyterLab and Notebook 7 plugin: the STOP key, and a STOP button in the menu bar for kernels whose
// cockpit is not on show. The server's half is `../__init__.py`.

import { div, h, hidden, stopButton, textButton } from "../../front/dom.js";
import { onStopKey, STOP_KEY } from "../../front/stop-key.js";

const POLL_MS = 1000;

/** @typedef {{ id: string, answered: boolean, stopped: boolean, active: boolean }} KernelStatus */

/** @param {(name: string) => Promise<any>} importShared Imports one of JupyterLab's own packages. */
export async function createPlugin(importShared) {
  const { Widget } = await importShared("@lumino/widgets");
  const { ServerConnection } = await importShared("@jupyterlab/services");
  /** @param {any} app */
  const activate = (app) => {
    const settings = app.serviceManager.serverSettings;
    const node = stopBar(async (action, only) => {
      const url = `${settings.baseUrl}opnb/${action}`;
      const response = await ServerConnection.makeRequest(
        url,
        { method: "POST", body: JSON.stringify({ only }) },
        settings,
      );
      if (!response.ok) throw new Error(response.statusText);
      return (await response.json()).kernels;
    });
    // Notebook 7 can hide its top area, and JupyterLab's holds the menu.
    app.shell.add(new Widget({ node }), app.name === "Jupyter Notebook" ? "menu" : "top", { rank: 20000 });
  };
  return { id: "opnb:stop", description: "The STOP key and button.", autoStart: true, activate };
}

/** @param {(action: string, only: string[] | null) => Promise<KernelStatus[]>} post */
function stopBar(post) {
  /** @type {KernelStatus[]} */
  let kernels = [];
  /** @type {string[] | null} The kernels that are sent STOP again until they confirm it. Null is all of them. */
  let unconfirmed = [];
  const stopping = () => unconfirmed?.length !== 0;
  /** @type {Promise<KernelStatus[] | null> | undefined} */
  let latest;

  /** @param {"status" | "stop" | "resume"} action @param {string[] | null} only */
  async function send(action, only = null) {
    unconfirmed = action === "stop" ? only : [];
    const posted = post(action, only).catch(() => null);
    latest = posted;
    render();
    const replies = await posted;
    if (!replies || posted !== latest) return;
    kernels = replies;
    const silent = kernels.filter((kernel) => !kernel.answered).map((kernel) => kernel.id);
    unconfirmed = silent.filter((id) => unconfirmed?.includes(id) ?? true);
    render();
  }

  const status = h("span", { role: "status" });
  const stop = stopButton(() => send("stop"), `Stop opnb in every notebook (${STOP_KEY})`);
  const resume = textButton("Resume", "play", () => send("resume"));
  const row = hidden(div("opnb-row", status, resume, stop));

  function render() {
    const shown = kernels.filter((kernel) => (kernel.active || kernel.stopped) && !hasCockpit(kernel.id));
    const stopped = shown.some((kernel) => kernel.stopped);
    status.textContent = stopping() ? "Stopping…" : stopped ? "opnb is stopped" : "opnb";
    if (!stopped && document.activeElement === resume) stop.focus();
    resume.hidden = !stopped;
    row.hidden = !shown.length;
  }

  async function poll() {
    await latest;
    if (stopping()) await send("stop", unconfirmed);
    else if (!document.hidden) await send("status");
    setTimeout(poll, POLL_MS);
  }

  onStopKey(() => send("stop"));
  addEventListener("opnb:cockpit-changed", render);
  poll();
  // First in the page, or this copy of the theme would override the widgets' own sheets.
  for (const path of ["./stop-button.css", "../../front/theme.css"]) {
    document.head.prepend(h("link", { rel: "stylesheet", href: new URL(path, import.meta.url) }));
  }
  return h("div", { id: "opnb-stop-bar", class: "opnb" }, row);
}

/** Whether a cockpit that is connected to this kernel has its own STOP on show. @param {string} id */
function hasCockpit(id) {
  const buttons = document.querySelectorAll(`[data-connection="open"][data-kernel="${id}"] .opnb-stop`);
  return [...buttons].some((each) => each.checkVisibility?.({ visibilityProperty: true }));
}
