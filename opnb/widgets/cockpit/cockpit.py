"""The widget that joins the panels."""

from pathlib import Path

from opnb.agents.agent import Agent
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.history.recorder import record
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.surfaces import lifetime
from opnb.surfaces.surface import Surface
from opnb.tasks.scheduling import scheduler
from opnb.widgets.capture import name_in_notebook
from opnb.widgets.cockpit.approvals import ApprovalCards
from opnb.widgets.cockpit.browser_bar import BrowserBar
from opnb.widgets.cockpit.capture_tool import CaptureTool
from opnb.widgets.cockpit.chat import ChatPanel
from opnb.widgets.cockpit.history import HistoryPanel
from opnb.widgets.cockpit.map_panel import MapPanel
from opnb.widgets.cockpit.page_prompts import PagePrompts
from opnb.widgets.cockpit.python_log import PythonLog
from opnb.widgets.cockpit.record_button import RecordButton
from opnb.widgets.cockpit.repairs import RepairCards
from opnb.widgets.cockpit.run_controls import RunControls
from opnb.widgets.cockpit.scene_panel import ScenePanel
from opnb.widgets.cockpit.steering import Steering
from opnb.widgets.cockpit.step_viewer import StepViewer
from opnb.widgets.cockpit.surface_picker import SurfacePicker
from opnb.widgets.cockpit.tasks import TasksPanel
from opnb.widgets.cockpit.trace import TracePanel
from opnb.widgets.cockpit.voice import VoiceButton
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
        self._python_log = python_log = PythonLog(link, bot)
        controls, step_viewer, trace = RunControls(link, bot), StepViewer(link, bot), TracePanel(link, bot)
        map_panel, history = MapPanel(link, bot, self.feed, python_log), HistoryPanel(link, bot, step_viewer)
        self._record_button = RecordButton(link, bot, controls, python_log)
        self._chat = ChatPanel(link, bot, trace)
        self._capture = CaptureTool(
            link, bot, step_viewer, map_panel, lambda: name_in_notebook(self) or "cockpit"
        )
        for panel in [
            *(python_log, controls, step_viewer, map_panel, self._record_button, trace, self._chat, history),
            self._capture,
            ScenePanel(link, bot, self.feed, controls, python_log),
            Steering(link, bot, controls),
            BrowserBar(link, bot, controls),
            PagePrompts(link, bot),
            SurfacePicker(link, bot, python_log),
            ApprovalCards(link, bot),
            RepairCards(link, bot),
            TasksPanel(link, bot, self._chat, self._record_button, history),
            VoiceButton(link, bot, self._chat.send),
        ]:
            self.on_close(panel.close)
            self.on_close(bot.events.subscribe(panel.dispatch))
        self.on_close(scheduler.obey(bot))
        self.on_close(lifetime.on_rerun(self.close))

    @property
    def python(self) -> str:
        """The Python for everything captured, recorded or switched to here, in order."""
        return self._python_log.source()

    @property
    def recorded(self) -> Macro | None:
        """The last macro made with the Record button."""
        return self._record_button.macro

    @property
    def clip(self) -> list[Frame]:
        """The frames of the last clip that was recorded under Capture, for `Sprite.from_clip`."""
        return self._capture.clip

    @property
    def agent(self) -> Agent | None:
        """The Agent that the composer talks to, once there is one."""
        return self._chat.agent

    def __repr__(self) -> str:
        return f"<Cockpit on {self.controller.surface!r}>"
