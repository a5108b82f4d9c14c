"""A step that is defined outside the package, as one class."""

import pytest

import opnb
from opnb import Macro
from opnb.macro import Action, Step, TargetField, gone, param, press, target, visible
from opnb.macro.model.conditions import ConditionField
from opnb.macro.model.steps import Steps


class ClickBoth(Action):
    kind = "click_both"
    first: TargetField
    second: TargetField | None = None

    def send(self, surface, attempt):
        for point in attempt.points:
            surface.click(point)


class Unless(Step):
    kind, is_control_flow = "unless", True
    condition: ConditionField
    steps: Steps

    def run(self, runner):
        if not runner.holds(self.condition):
            runner.enter(self.steps, "steps")


def test_it_is_checked_filled_saved_shown_and_run(bot, table, tmp_path):
    both = ClickBoth(
        first=param("what"), second=target("apple", near=(0, 0)), verify=gone("apple", (0, 0, 60, 60))
    )
    macro, cell = Macro(both, Unless(condition=visible("plum"), steps=[press("a")])), {}
    exec(macro.to_python(), cell)
    assert cell["macro"] == Macro.load(macro.save(tmp_path / "macro.json")) == macro
    with pytest.raises(opnb.UnknownLabel, match=r"steps\[0\].first"):
        bot.run(macro(what="baskit"))
    run = bot.run(macro(what="basket"))
    assert (table.presses_at, table.keys) == ([(280, 120), (40, 40)], ["a"])
    assert [(row.place, row.action) for row in run.trace] == [
        ("steps[0]", "click_both"),
        ("steps[1].steps[0]", "press"),
    ]


@pytest.mark.parametrize(("base", "method"), [(Action, "send"), (Step, "run")])
def test_one_that_would_do_nothing_cannot_be_defined(base, method):
    with pytest.raises(opnb.BadArgument, match=method):
        type("Idle", (base,), {"kind": "idle", "__module__": __name__})


def test_one_cannot_pass_for_another():
    with pytest.raises(opnb.BadArgument, match="belongs to"):
        type("Mine", (ClickBoth,), {"kind": "click", "__module__": __name__})
    with pytest.raises(opnb.BadArgument, match="kind of its own"):
        Macro(type("Mine", (ClickBoth,), {"__module__": __name__})(first="apple"))
