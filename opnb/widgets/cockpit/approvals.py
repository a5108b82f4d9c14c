"""The cards on which an agent asks the user to approve a risky action, or to take control for a while."""

from opnb.agents.agent import agent_of
from opnb.agents.tools import ControlChanged, handed_off
from opnb.core.events import ApprovalAsked, ApprovalSettled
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


class ApprovalCards(Panel):
    def __init__(self, link: Link, bot: Controller) -> None:
        super().__init__(link, bot)
        self._approvals = approvals_of(bot)
        self._stop_attending = self._approvals.attend(lambda: link.has_views)
        self.share("approval", self._approval, ApprovalAsked, ApprovalSettled)
        self.share(
            "handoff", lambda: (box := handed_off(bot)) and shortened(box.handoff or ""), ControlChanged
        )
        link.on("approval.answer", self._answer, queue=None)
        link.on("approval.finish_up", lambda request: finish_up(bot, request["note"]), queue="chat")

    def close(self) -> None:
        self._stop_attending()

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
