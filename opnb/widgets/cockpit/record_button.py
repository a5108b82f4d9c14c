"""The Record button."""

from opnb.core.errors import BadArgument
from opnb.macro.model.macro import Macro
from opnb.macro.recorder import Recorder
from opnb.macro.runtime.controller import Controller
from opnb.widgets.capture import Written
from opnb.widgets.cockpit.browser_bar import current_url
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.python_log import PythonLog
from opnb.widgets.cockpit.run_controls import RunControls
from opnb.widgets.link import Link, Request


class RecordButton(Panel):
    def __init__(self, link: Link, bot: Controller, controls: RunControls, python_log: PythonLog) -> None:
        super().__init__(link, bot)
        self.macro: Macro | None = None
        self.start_url = ""
        """The page on which `macro` was begun."""
        self._url = ""
        self._controls = controls
        self._python_log = python_log
        self._recorder: Recorder | None = None
        self._labels: set[str] = set()
        link.share("recording", lambda: self._recorder.count if self._recorder else None, poll=True)
        # Steering's queue, so that a recording holds exactly the input between the two presses.
        link.on("record.start", self._start, queue="steering")
        link.on("record.finish", self._finish, queue="steering")

    def close(self) -> None:
        if recorder := self._recorder:
            self._recorder = None
            recorder.stop()

    def _start(self, _: Request) -> None:
        if self._recorder is None:
            self._controls.set_manual(True)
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
            notes.append(f"# To play it: {self._python_log.bot_name}.run({macro.name})")
            self._python_log.add(macro.to_python() + "\n".join(notes))
