"""Macros: steps and conditions as data, and the Controller that runs them.

>>> from opnb.macro import click, count, repeat, text, wait
"""

from opnb.macro.model.builders import (
    answer,
    click,
    drag,
    expect,
    go_to,
    hold,
    key_down,
    key_up,
    move,
    move_by,
    press,
    repeat,
    scroll,
    type_text,
    wait,
    watch,
    when,
    yield_to_planner,
)
from opnb.macro.model.conditions import (
    Condition,
    all_of,
    any_of,
    changed,
    count,
    gained,
    gone,
    in_scene,
    number,
    stable,
    text,
    visible,
)
from opnb.macro.model.first_of import first_of
from opnb.macro.model.form_steps import check, choose, fill, menu, scroll_to
from opnb.macro.model.nodes import InvalidMacro, param
from opnb.macro.model.read_step import read
from opnb.macro.model.steps import Action, Step
from opnb.macro.model.targets import TargetField, target

__all__ = [
    "Action",
    "Condition",
    "InvalidMacro",
    "Step",
    "TargetField",
    "all_of",
    "answer",
    "any_of",
    "changed",
    "check",
    "choose",
    "click",
    "count",
    "drag",
    "expect",
    "fill",
    "first_of",
    "gained",
    "go_to",
    "gone",
    "hold",
    "in_scene",
    "key_down",
    "key_up",
    "menu",
    "move",
    "move_by",
    "number",
    "param",
    "press",
    "read",
    "repeat",
    "scroll",
    "scroll_to",
    "stable",
    "target",
    "text",
    "type_text",
    "visible",
    "wait",
    "watch",
    "when",
    "yield_to_planner",
]
