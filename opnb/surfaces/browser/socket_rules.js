/**
 * Runs in an attached browser's frames while they are guarded. It switches off what CDP has no switch for:
 * prefetching, WebRTC over TCP, and WebTransport. The event named `lift` switches them on again.
 * @param {string} lift
 */
// biome-ignore lint/correctness/noUnusedVariables: Python appends the call.
function restrictPage(lift) {
  const observer = new MutationObserver(() => {
    for (const script of [...document.scripts]) if (/speculationrules/i.test(script.type)) script.remove();
  });
  observer.observe(document, { subtree: true, childList: true, attributeFilter: ["type"] });
  addEventListener(lift, () => observer.disconnect(), { once: true });

  /** @type {[any, string][]} */
  const connecting = [
    [window.RTCPeerConnection?.prototype, "setLocalDescription"],
    [window.RTCPeerConnection?.prototype, "setRemoteDescription"],
    [window, "WebTransport"],
  ];
  for (const [owner, name] of connecting.filter(([owner, name]) => owner?.[name])) {
    const original = owner[name];
    owner[name] = undefined;
    addEventListener(lift, () => Object.assign(owner, { [name]: original }), { once: true });
  }
}
