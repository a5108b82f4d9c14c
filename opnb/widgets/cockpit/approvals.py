"""What an agent waits for a person to do: approve a risky action, or take control for a while."""

from opnb.agents.agent import agent_of
from opnb.agents.tools import ControlChanged, handed_off
from opnb.core.events import ApprovalAsked, ApprovalSettled, Event
from opnb.guards import approvals_of
from opnb.macro.runtime.controller import Controller
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.trace_rows import shortened
from opnb.widgets.link import Link, Request

_QUESTIONS = {
    "click": "Let the agent click this?",
    "drop": "Let the agent drop something on this?",
    "OK": "Let the agent agree to this?",
}


class Asks(Panel):
    def __init__(self, link: Link, bot: Controller) -> None:
        super().__init__(link, bot)
        self._approvals = approvals_of(bot)
        self._leave = self._approvals.attend(lambda: link.has_views)
        link.share("approval", self._approval)
        link.share("handoff", lambda: shortened(box.handoff or "") if (box := handed_off(bot)) else None)
        link.on("asks.answer", self._answer, lane=None)
        link.on("asks.finish_up", lambda request: finish_up(bot, request["note"]), lane="chat")

    def on_event(self, event: Event) -> None:
        if isinstance(event, ApprovalAsked | ApprovalSettled | ControlChanged):
            self.link.refresh("approval", "handoff")

    def close(self) -> None:
        self._leave()

    def _answer(self, request: Request) -> None:
        (self._approvals.approve if request["approved"] else self._approvals.deny)(request["id"])

    def _approval(self) -> object:
        asked = self._approvals.pending
        return asked and {
            "id": asked.id,
            "question": _QUESTIONS.get(asked.action, f"Let the agent press {asked.action} on this?"),
            "label": shortened(asked.label),
            "word": asked.word,
            "point": asked.point,
        }


def finish_up(bot: Controller, note: str = "") -> bool:
    """Hand control back to whichever agent waits for it, an Agent or an MCP client. False if none does."""
    box, agent = handed_off(bot), agent_of(bot)
    if agent and box is agent.toolbox:
        agent.finish_up(note)
    elif box:
        box.hand_back(note.strip())
    return box is not None
