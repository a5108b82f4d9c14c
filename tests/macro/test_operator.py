"""Operator's `game_macro` JSON."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import opnb
from opnb import Macro
from opnb.surfaces.inputs import Button, Typed, Wheel
from tests.support.painted import PaintedSurface


def run_ops(bot, *ops, **arguments):
    return bot.run(Macro.from_json(json.dumps({"ops": ops, **arguments})), check=False)


def test_every_op(bot, table):
    fewer = {"count_delta": {"label": "apple", "cmp": "<=", "value": -1}}
    table.say("All harvested today")
    run = run_ops(
        bot,
        {"op": "click_xy", "x": 5, "y": 6, "button": "right"},
        {"op": "type", "text": "Zoë"},
        {"op": "key", "key": "Page_Down"},
        {"op": "wait_until", "cond": {"target": "apple", "min_count": 3}, "poll_ms": 200},
        {
            "op": "repeat",
            "until": {"no_target": "apple"},
            "max": 3,
            "ops": [{"op": "click_target", "label": "apple", "verify": fewer}],
        },
        {"op": "wait_ms", "ms": 1},
        {"op": "drag_xy", "x1": 9, "y1": 9, "x2": 30, "y2": 30, "duration_ms": 20},
        {"op": "scroll", "x": 9, "y": 9, "direction": "left", "amount": 2},
        {"op": "wait_until", "cond": {"any": []}, "timeout_s": 0.01, "on_timeout": "continue"},
        {"op": "assert", "cond": {"all": [{"all": []}, {"text": "HARVEST"}, {"text": "all harvested"}]}},
        {"op": "yield_to_planner", "reason": "next"},
    )
    assert (run.status, run.reason) == ("yielded", "next")
    assert table.clicked == ["nothing", "apple", "apple", "apple", "nothing"]
    assert (table.typed, table.keys, table.received[-1]) == ("Zoë", ["PageDown"], Wheel((9, 9), -240, 0))


def test_baselines_work_outside_verify_and_counts_do_not_stop_at_25(bot, table):
    for n in range(30):
        table.put("plum", (10 + 20 * (n % 12), 80 + 20 * (n // 12)))
    conds = [
        {"count_delta": {"label": "apple", "cmp": "==", "value": -1}},
        {"pixel_change": {"region": [0, 30, 220, 20]}},
        {"target": "plum", "min_count": 30},
    ]
    assert run_ops(bot, {"op": "click_target", "label": "apple"}, {"op": "assert", "cond": {"all": conds}}).ok


def test_limits_and_watchers(bot, table):
    keys = {"op": "repeat", "ops": [{"op": "type", "text": "x"}], "max": 4}
    assert run_ops(bot, keys, step_budget=4).ok
    assert run_ops(bot, keys, step_budget=3).failure.kind == "steps"
    assert run_ops(bot, {"op": "wait_ms", "ms": 1e6}, wall_clock_s=0.05).failure.kind == "seconds"
    run = run_ops(bot, keys, watch=[{"label": "full", "cond": {"target": "basket"}}])
    assert (run.status, run.reason, table.typed) == ("yielded", "The watcher 'full' fired.", "x" * 7)


def test_inline_finders_add_to_the_maps_and_files_are_found_beside_the_macro(bot, table, tmp_path):
    table.put("plum", (50, 100))
    table.frame().crop((268, 108, 25, 25)).save(tmp_path / "green.png")
    specs = [
        {"kind": "color", "label": "apple", "lo": [260, 0.5, 0.5], "hi": [290, 1, 1]},
        {"kind": "template", "label": "green", "template_path": "green.png"},
    ]
    ops = [
        {"op": "assert", "cond": {"target": "apple", "min_count": 4}},
        {"op": "click_target", "label": "green"},
    ]
    (tmp_path / "m.json").write_text(json.dumps({"specs": specs, "ops": ops}))
    macro = Macro.load(tmp_path / "m.json")
    assert bot.run(Macro.from_json(macro.to_json())).ok
    assert (table.clicked, "green" in bot.map) == (["basket"], False)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"ops": [{"op": "key", "key": "a", "verfy": {}}]}, r"ops\[0\]: .*Did you mean 'verify'"),
        ({"ops": [{"op": "repeat", "ops": [{"op": "clik_xy"}]}]}, r"ops\[0\].ops\[0\]: .*'click_xy'"),
        ({"ops": [{"op": "assert", "cond": {"targt": "apple"}}]}, r"ops\[0\].cond: .*'target'"),
        ({"ops": [{"op": "assert", "cond": {"no_target": "aple"}}]}, "Did you mean 'apple'"),
        ({"ops": [{"op": "click_target", "label": "apple", "index": -1}]}, r"ops\[0\].index"),
        ({"ops": [{"op": "click_xy", "x": 900, "y": 1}]}, "outside"),
        ({"ops": [{"op": "scroll", "x": 1, "y": 1, "direction": "dwon"}]}, r"ops\[0\].direction"),
        ({"ops": [], "watch": [{"cond": {}}]}, r"watch\[0\].cond"),
        ({"ops": [], "specs": [{"kind": "colour", "label": "a"}]}, r"specs\[0\]: .*'color'"),
        ({"ops": [], "specs": [{"kind": "template", "label": "a", "template_path": "no.png"}]}, "no.png"),
        ({"ops": [{"op": "click_target", "label": "pear"}], "map": "no-such-map"}, "no-such-map"),
    ],
)
def test_what_operator_lets_pass_silently_is_refused(bot, table, arguments, problem):
    with pytest.raises(opnb.BadArgument, match=problem):
        bot.run(Macro.from_data(arguments))
    assert table.received == []


class Orchard(PaintedSurface):
    """The game that the sample macro and map describe."""

    def __init__(self):
        super().__init__((1000, 700), self.react)
        self.apples, self.crated = [(100, 200), (300, 250), (500, 400)], False
        self.draw()

    def react(self, event):
        if isinstance(event, Button):
            self.apples = [each for each in self.apples if np.hypot(*np.subtract(each, event.point)) > 15]
            self.crated |= event.point == (720, 200)
            self.draw()

    def draw(self):
        image = Image.new("RGB", (1000, 700), "white")
        pen = ImageDraw.Draw(image)
        for apple in self.apples:
            pen.circle(apple, 15, (220, 20, 30))
        pen.circle((400, 150), 15, (230, 230, 40))
        pen.rectangle((690, 170, 750, 230), "gray" if self.crated else "white")
        pen.text((40, 28), "Pick" if self.apples else "All harvested", "black", ImageFont.load_default(24))
        self.paint(image)


def test_the_sample_runs_unchanged(samples):
    with Orchard() as game:
        run = opnb.Controller(game).run(Macro.load(samples / "formats" / "operator-macro.json"))
    assert (run.status, run.reason) == ("yielded", "apples are in; choose the next fruit")
    assert (game.apples, game.crated) == ([], True)
    assert "".join(event.text for event in game.received if isinstance(event, Typed)) == "Marguerite"
