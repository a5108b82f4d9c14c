// The key that fires STOP from anywhere on the page.

export const STOP_KEY = "Ctrl+Alt+Shift+Q";

/** @param {() => void} stop @param {AbortSignal} [signal] */
export function onStopKey(stop, signal) {
  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    // `key` serves layouts that put Q elsewhere, and `code` those where these modifiers change the letter.
    const isQ = event.code === "KeyQ" || event.key?.toLowerCase() === "q";
    if (!(isQ && event.ctrlKey && event.altKey && event.shiftKey)) return;
    event.preventDefault();
    event.stopPropagation();
    stop();
  };
  /** Capturing on the window comes before any editor or terminal can swallow the key.
   * @param {Window | null | undefined} view
   */
  const listen = (view) => {
    view?.addEventListener("keydown", onKey, { capture: true, signal });
    view?.addEventListener("blur", followFocus, { signal });
  };
  /** A frame's keys do not reach its parent. One from another origin has no `contentDocument`, and stays shut. */
  const followFocus = () =>
    setTimeout(() => {
      /** @type {Document | null | undefined} */
      let inner = document;
      while (inner) {
        listen(inner.defaultView);
        inner = /** @type {HTMLIFrameElement | null} */ (inner.activeElement)?.contentDocument;
      }
    });
  listen(window);
}
