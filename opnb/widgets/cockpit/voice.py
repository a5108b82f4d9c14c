"""The Talk button. Audio goes to and from the view that last pressed it, and the key stays in the kernel."""

from collections.abc import Callable

from opnb.agents.run import AgentRun
from opnb.agents.voice import Voice, VoiceError
from opnb.macro.runtime.controller import Controller
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.link import Link, Request


class VoiceButton(Panel):
    def __init__(self, link: Link, bot: Controller, send_prompt: Callable[[str], AgentRun]) -> None:
        super().__init__(link, bot)
        self._send_prompt = send_prompt
        self._voice: Voice | None = None
        self._view: str | None = None
        # No queue: none of these blocks, and a spoken "stop" must not wait behind other work.
        link.on("voice.press", self._press, queue=None)
        link.on("voice.audio", self._on_audio, queue=None)
        link.on("voice.release", self._release, queue=None)
        link.heartbeat.subscribe(self._keep_view_alive)
        link.left.subscribe(lambda view: self.close() if view == self._view else None)

    def close(self) -> None:
        voice, self._voice = self._voice, None
        if voice:
            voice.close()

    def _press(self, request: Request) -> None:
        if request.view != self._view:
            self.close()
        if self._voice is None or self._voice.ended:
            self._voice, self._view = self._open(request.view), request.view
        self._voice.press()

    def _open(self, view: str) -> Voice:
        voice, emit = Voice(self.bot, self._send_prompt), self.link.emit
        voice.audio.subscribe(lambda audio: emit("voice.play", None, [audio], view=view))
        voice.hushed.subscribe(lambda _: emit("voice.hush", view=view))
        voice.changed.subscribe(lambda state: emit("voice.state", state, view=view))
        voice.failed.subscribe(lambda text: emit("problem", text, view=view))
        return voice

    def _keep_view_alive(self, _: None) -> None:
        """A hidden tab's timers slow down, and its view would be dropped before its result was spoken."""
        if (voice := self._voice) and voice.state != "idle":
            self.link.emit("voice.ping", view=self._view)

    def _on_audio(self, request: Request) -> None:
        voice = self._voice
        if voice is None or request.view != self._view:
            raise VoiceError("This view no longer has the voice connection. Press Talk again.")
        voice.hear(b"".join(request.buffers))

    def _release(self, request: Request) -> None:
        if (voice := self._voice) and request.view == self._view:
            voice.release()
