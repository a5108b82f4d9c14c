"""The two ways in which an agent stops: it finishes, or it asks for a person."""

from typing import Annotated, Literal

from pydantic import Field

from opnb.agents.tools.call import Call, Data, tool
from opnb.agents.tools.results import Ending, masked
from opnb.core.errors import Blocked
from opnb.macro.model.nodes import AnyCase, Strict


class _TakeControl(Strict):
    reason: str = Field(description="What the user should do.")


@tool(_TakeControl)
def take_control(call: Call, given: _TakeControl) -> Data:
    """Ask the user to take over for a captcha, a login, a one-time code or a payment, and end your turn."""
    if not call.attended:
        raise Blocked("Nobody can steer this screen. If you cannot go on, finish with the status blocked.")
    call.handoff = masked(given.reason)
    return {"ok": True, "note": "The user has control. End your turn now; you will be told when to go on."}


class _Finish(Strict):
    status: Annotated[Literal["done", "failed", "blocked"], AnyCase]
    summary: str = Field("", description="What you did or found, or what stood in the way.")


@tool(_Finish)
def finish(call: Call, given: _Finish) -> Data:
    """End the task. Say done only when the screen has shown that it is done."""
    call.effect, call.ending = "seen", Ending(given.status, masked(given.summary))
    return {"ok": True, "note": "The task has ended. Call no more tools."}
