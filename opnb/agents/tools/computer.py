"""The `computer` tool: one gesture at a time, by coordinates."""

from contextlib import ExitStack
from typing import Annotated, Literal

from pydantic import Field

from opnb.agents.tools.argument_policy import secret_named
from opnb.agents.tools.call import DATA_NOTICE, Call, Data, Pair, tool
from opnb.agents.tools.effects import verified
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.geometry import Point
from opnb.core.secrets import Secret
from opnb.macro.model.nodes import AnyCase, Strict
from opnb.surfaces.inputs import NOTCH, ButtonName
from opnb.surfaces.keys import MODIFIERS, parse_chord
from opnb.surfaces.surface import POLLED_PRESS

_LONGEST_WAIT = 10
_CLICKS: dict[str, tuple[ButtonName, int]] = {
    "left_click": ("left", 1),
    "right_click": ("right", 1),
    "middle_click": ("middle", 1),
    "double_click": ("left", 2),
    "triple_click": ("left", 3),
}
_DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}

Action = Literal[
    "screenshot", "left_click", "right_click", "middle_click", "double_click", "triple_click", "mouse_move",
    "left_click_drag", "type", "key", "hold_key", "scroll", "wait",
]  # fmt: skip


class Typing(Strict):
    text: str | None = None
    secret: str | None = Field(None, description="The name of a secret to type, in place of text.")

    def typed(self, call: Call) -> str | Secret:
        if self.secret and self.text:
            raise BadArgument("Give text or secret, not both.")
        if self.secret:
            return secret_named(call, self.secret)
        if self.text is None:
            raise BadArgument("This needs text, or the name of a secret.")
        return self.text


class _Computer(Typing):
    action: Annotated[Action, AnyCase]
    coordinate: Pair | None = Field(None, description="[x, y]. For a drag, where it ends.")
    start_coordinate: Pair | None = None
    via: list[Pair] = Field([], max_length=500, description="Points that a drag passes through.")
    duration: float = Field(1, ge=0, description="Seconds to wait or hold a key, up to 10.")
    scroll_direction: Annotated[Literal["up", "down", "left", "right"], AnyCase] = "down"
    scroll_amount: float = Field(3, ge=0, le=1000, description="Notches of the wheel.")
    x: float | None = None
    y: float | None = None
    start_x: float | None = None
    start_y: float | None = None


@tool(_Computer, acts=True)
def computer(call: Call, given: _Computer) -> Data:
    """Take a screenshot, or make one mouse or keyboard gesture. The result says whether the screen changed.

    `text` is what to type; for key and hold_key a key or chord such as "ctrl+a"; for the mouse, modifiers
    to hold such as "shift". For more than a gesture or two, use game_macro.
    """
    if given.action == "screenshot":
        call.show(call.surface.frame())
        return {"w": call.scaling.size[0], "h": call.scaling.size[1]}
    with call.turn() as cancel:
        if given.action == "wait":
            cancel.sleep(min(given.duration, _LONGEST_WAIT))
            return {"ok": True}
        before = call.surface.frame()
        if given.action in ("type", "key", "hold_key"):
            _use_keyboard(call, given)
            return outcome(call, before, None)
        point = _use_mouse(call, given, before)
        if given.action == "mouse_move":
            return {"ok": True}
        return outcome(call, before, None if given.action == "scroll" else point)


def outcome(call: Call, before: Frame, point: Point | None) -> Data:
    """The result of a gesture."""
    report = verified(call, before, point)
    return {"ok": True, "verified": report} | ({"note": DATA_NOTICE} if "look" in report else {})


def _use_keyboard(call: Call, given: _Computer) -> None:
    if given.action == "type":
        call.surface.type(given.typed(call))
    elif not given.text:
        raise BadArgument(f'{given.action} needs text: a key or a chord, such as "enter" or "ctrl+a".')
    elif given.action == "key":
        call.surface.press(given.text)
    else:
        call.surface.hold(given.text, min(given.duration, _LONGEST_WAIT))


def _use_mouse(call: Call, given: _Computer, before: Frame) -> Point:
    surface = call.surface
    if given.action == "scroll" and (given.coordinate, given.x, given.y) == (None, None, None):
        point = before.box.center
    else:
        point = _point(call, given.action, "coordinate", given.coordinate, given.x, given.y)
    with ExitStack() as modifiers:
        if given.text:
            if not set(parse_chord(given.text)) <= set(MODIFIERS):
                raise BadArgument(f'With {given.action}, text is the modifiers to hold, such as "shift".')
            surface.key_down(given.text)
            modifiers.callback(surface.release, by_person=False)
        if given.action == "mouse_move":
            surface.move(*point)
        elif given.action == "scroll":
            distance = given.scroll_amount * NOTCH * before.scale
            surface.scroll(*point, *(sign * distance for sign in _DIRECTIONS[given.scroll_direction]))
        elif given.action == "left_click_drag":
            ends = given.start_coordinate, given.start_x, given.start_y
            start = _point(call, given.action, "start_coordinate", *ends)
            _drag(call, start, [call.scaling.point(each) for each in given.via], point)
        else:
            surface.click(*point, *_CLICKS[given.action])
    return point


def _drag(call: Call, start: Point, via: list[Point], end: Point) -> None:
    if not via:
        call.surface.drag(start, end)
        return
    call.surface.mouse_down(*start)
    for point in (*via, end):
        call.cancel.sleep(POLLED_PRESS)
        call.surface.move(*point)
    call.cancel.sleep(POLLED_PRESS)
    call.surface.mouse_up(*end)


def _point(call: Call, action: str, name: str, pair: Pair | None, x: float | None, y: float | None) -> Point:
    if pair:
        return call.scaling.point(pair)
    if x is None or y is None:
        raise BadArgument(f"{action} needs {name}: [x, y].")
    return call.scaling.point((x, y))
