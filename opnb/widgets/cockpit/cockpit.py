"""The widget that joins the panels."""

from pathlib import Path

from opnb.agents.agent import Agent
from opnb.core.errors import BadArgument
from opnb.history.recorder import record
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.surfaces import lifetime
from opnb.surfaces.surface import Surface
from opnb.tasks.scheduling import scheduler
from opnb.widgets.cockpit.approvals import Asks
from opnb.widgets.cockpit.browser_bar import Browsing
from opnb.widgets.cockpit.capture_tool import Capturing
from opnb.widgets.cockpit.chat import Chat
from opnb.widgets.cockpit.history import History
from opnb.widgets.cockpit.map_panel import Outlines
from opnb.widgets.cockpit.page_prompts import Prompts
from opnb.widgets.cockpit.python_log import Transcript
from opnb.widgets.cockpit.record_button import Recording
from opnb.widgets.cockpit.run_controls import Driving
from opnb.widgets.cockpit.steering import Steering
from opnb.widgets.cockpit.step_viewer import Review
from opnb.widgets.cockpit.studio import StudioDoor
from opnb.widgets.cockpit.surface_picker import Picker
from opnb.widgets.cockpit.tasks import Tasks
from opnb.widgets.cockpit.trace import TraceLog
from opnb.widgets.cockpit.voice import Talk
from opnb.widgets.feed import Feed, check_fps
from opnb.widgets.linked import LinkedWidget

ENTRY = Path(__file__).parent / "front" / "cockpit.js"


class Cockpit(LinkedWidget):
    """A live feed to watch, steer and capture from, with the trace and STOP. It works while a cell is busy.

    Given a bare surface it makes a Controller for it, whose map stays in memory. Running the cockpit's cell
    again closes it.

    >>> Cockpit(Controller(Browser(demo_url()), Map("my-grove")))
    """

    def __init__(self, controller_or_surface: Controller | Surface, *, fps: float = 30) -> None:
        given = controller_or_surface
        if not isinstance(given, Controller | Surface):
            raise BadArgument(
                f"A Cockpit shows a Controller or a surface, not {type(given).__name__}. "
                "Try Cockpit(opnb.Browser(url))."
            )
        check_fps(fps)
        self.controller = bot = given if isinstance(given, Controller) else Controller(given)
        record(bot)
        super().__init__(ENTRY)
        link = self.link
        self.feed = Feed(link, lambda: bot.surface, fps)
        self._transcript = transcript = Transcript(link, bot)
        driving = Driving(link, bot)
        review = Review(link, bot)
        outlines = Outlines(link, bot, self.feed)
        capturing = Capturing(link, bot, review, outlines, transcript)
        self._recording = Recording(link, bot, driving, transcript)
        trace = TraceLog(link, bot)
        self._chat = chat = Chat(link, bot, trace)
        history = History(link, bot, review)
        for panel in [
            transcript,
            driving,
            review,
            outlines,
            capturing,
            self._recording,
            Steering(link, bot, driving),
            Browsing(link, bot, driving),
            Prompts(link, bot),
            Picker(link, bot, transcript),
            trace,
            chat,
            Asks(link, bot),
            history,
            Tasks(link, bot, chat, self._recording, history),
            Talk(link, bot, chat.send),
            StudioDoor(link, bot, review, capturing),
        ]:
            self.on_close(panel.close)
            self.on_close(bot.events.subscribe(panel.on_event))
        self.on_close(scheduler.obey(bot))
        self.on_close(lifetime.on_rerun(self.close))

    @property
    def python(self) -> str:
        """The Python for everything captured, recorded or switched to here, in order."""
        return self._transcript.source()

    @property
    def recorded(self) -> Macro | None:
        """The last macro made with the Record button."""
        return self._recording.macro

    @property
    def agent(self) -> Agent | None:
        """The Agent that the composer talks to, once there is one."""
        return self._chat.agent

    def __repr__(self) -> str:
        return f"<Cockpit on {self.controller.surface!r}>"
