"""The Talk button. Audio goes to and from the view that last pressed it, and the key stays in the kernel."""

from opnb.agents.agent import agent_of
from opnb.agents.run import AgentRun
from opnb.agents.voice import Voice, VoiceError
from opnb.macro.controller import Controller
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.link import Link, Request


class Talk(Panel):
    def __init__(self, link: Link, bot: Controller) -> None:
        super().__init__(link, bot)
        self._voice: Voice | None = None
        self._view: str | None = None
        # No lane: none of these blocks, and a spoken "stop" must not queue behind other work.
        link.on("voice.press", self._press, lane=None)
        link.on("voice.audio", self._hear, lane=None)
        link.on("voice.release", self._release, lane=None)
        link.left.subscribe(lambda view: view == self._view and self.close())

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
        voice, emit = Voice(self.bot, self._hand_over), self.link.emit
        voice.audio.subscribe(lambda audio: emit("voice.play", None, [audio], view=view))
        voice.hushed.subscribe(lambda _: emit("voice.hush", view=view))
        voice.changed.subscribe(lambda state: emit("voice.state", state, view=view))
        voice.failed.subscribe(lambda text: emit("problem", text, view=view))
        return voice

    def _hand_over(self, task: str) -> AgentRun:
        if agent := agent_of(self.bot):
            return agent.send(task)
        raise VoiceError("There is no agent to do it. Make one with opnb.Agent(driver, bot).")

    def _hear(self, request: Request) -> None:
        voice = self._voice
        if voice is None or request.view != self._view:
            raise VoiceError("This view no longer has the voice connection. Press Talk again.")
        voice.hear(b"".join(request.buffers))

    def _release(self, request: Request) -> None:
        if (voice := self._voice) and request.view == self._view:
            voice.release()
