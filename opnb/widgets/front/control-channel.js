// Reaching the kernel while a cell is busy. The other half, and the reason, is in `core/control_channel.py`.

/**
 * The parts of JupyterLab's kernel connection that are used here.
 * @typedef {object} Kernel
 * @property {string} id
 * @property {string} clientId
 * @property {string} username
 * @property {{ wsUrl: string }} serverSettings
 * @property {(message: object, expectReply: boolean) => { dispose(): void }} sendControlMessage
 * @property {Record<"connect" | "disconnect", (slot: (_: unknown, status: string) => void) => void>} statusChanged
 * @property {Record<"connect" | "disconnect", (slot: () => void) => void>} disposed
 */

/** Of a restart that another tab asked for, this page hears only the new kernel's "starting". */
const ENDINGS = ["restarting", "autorestarting", "starting", "terminating", "dead"];

/** `crypto.randomUUID` is missing from pages served over plain HTTP. */
export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {WidgetModel} model */
export const kernelOf = (model) =>
  /** @type {{ kernel?: Kernel } | undefined} */ (model.widget_manager)?.kernel;

/**
 * A way to send by the control channel, or null in a front end that has none.
 * @param {WidgetModel} model
 * @param {() => void} onGone Called when the kernel restarts or ends.
 * @param {AbortSignal} signal
 */
export function controlChannel(model, onGone, signal) {
  const kernel = kernelOf(model);
  if (!kernel?.sendControlMessage) return null;

  /** @type {(_: unknown, status: string) => void} */
  const onStatus = (_, status) => {
    if (ENDINGS.includes(status)) onGone();
  };
  kernel.statusChanged.connect(onStatus);
  kernel.disposed.connect(onGone);
  signal.addEventListener("abort", () => {
    kernel.statusChanged.disconnect(onStatus);
    kernel.disposed.disconnect(onGone);
  });

  // VS Code's kernel has no socket. It hands each message on to one that waits for a status.
  const needs_status = !/^wss?:/.test(kernel.serverSettings?.wsUrl);
  let msg_type = "opnb_message";

  /** @param {object} message @param {ArrayBuffer[]} buffers */
  const send = (message, buffers) => {
    const header = {
      msg_id: randomId(),
      msg_type,
      session: kernel.clientId,
      username: kernel.username,
      date: new Date().toISOString(),
      version: "5.3",
    };
    const content = { comm_id: "", data: {}, address: model.get("_address"), message, needs_status };
    const envelope = { channel: "control", header, parent_header: {}, metadata: {}, content, buffers };
    // No reply or status will come to finish this future.
    kernel.sendControlMessage(envelope, false).dispose();
  };
  /** Voila passes on only the types of message that widgets use. */
  const useWidgetType = () => {
    msg_type = "comm_msg";
  };
  return { send, useWidgetType };
}
