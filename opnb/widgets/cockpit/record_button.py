"""The Record button."""

from opnb.core.errors import BadArgument
from opnb.macro.model.macro import Macro
from opnb.macro.recorder import Recorder
from opnb.macro.runtime.controller import Controller
from opnb.widgets.capture import Written
from opnb.widgets.cockpit.browser_bar import current_url
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.python_log import Transcript
from opnb.widgets.cockpit.run_controls import Driving
from opnb.widgets.link import Link, Request


class Recording(Panel):
    def __init__(self, link: Link, bot: Controller, driving: Driving, transcript: Transcript) -> None:
        super().__init__(link, bot)
        self.macro: Macro | None = None
        self.start_url = ""
        """The page on which `macro` was begun."""
        self._url = ""
        self._driving = driving
        self._transcript = transcript
        self._recorder: Recorder | None = None
        self._labels: set[str] = set()
        link.share("recording", lambda: self._recorder.count if self._recorder else None, poll=True)
        # Steering's lane, so that a recording holds exactly the input between the two presses.
        link.on("record.start", self._start, lane="steering")
        link.on("record.finish", self._finish, lane="steering")

    def close(self) -> None:
        if recorder := self._recorder:
            self._recorder = None
            recorder.stop()

    def _start(self, _: Request) -> None:
        if self._recorder is None:
            self._driving.set_manual(True)
            self._labels, self._url = set(self.bot.map), current_url(self.bot)
            recorder = Recorder(self.bot)
            recorder.start()
            self._recorder = recorder
            self.link.refresh("recording")

    def _finish(self, _: Request) -> None:
        if recorder := self._recorder:
            self._recorder = None
            self.link.refresh("recording")
            gestures, macro = recorder.count, recorder.stop()
            if not gestures:
                raise BadArgument("Nothing was recorded. Press Record, then click or type in the picture.")
            self.macro, self.start_url = macro, self._url
            self.link.refresh("map")
            cut = [Written.of(label).code for label in self.bot.map if label not in self._labels]
            notes = [f"# Cut into the map: {', '.join(cut)}"] if cut else []
            notes.append(f"# To play it: {self._transcript.bot_name}.run({macro.name})")
            self._transcript.add(macro.to_python() + "\n".join(notes))
