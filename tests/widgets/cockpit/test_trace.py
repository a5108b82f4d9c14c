import io

import numpy as np
import pytest
from PIL import Image

import opnb
from opnb.core.events import Notice
from opnb.macro import click, move, repeat, type_text, visible, wait
from opnb.widgets.cockpit.trace_rows import MOST_ROWS
from tests.support.fake_view import FakeView, Refused


def summary(rows):
    return [(row["title"], row["text"], row["count"]) for row in rows]


def test_a_loops_steps_fold_however_they_interleave(view, bot):
    bot.run(opnb.Macro(repeat(move((1, 1)), move((2, 2)), times=50), move((3, 3)), move((3, 3)), name="walk"))
    shown = view.rows("Done")
    assert summary(shown) == [
        ("walk", "", 0),
        ("move", "(1, 1)", 50),
        ("move", "(2, 2)", 50),
        ("move", "(3, 3)", 2),
        ("Done", "102 steps", 0),
    ]
    assert shown[1]["number"] == 99
    steps = [step.seconds for step in bot.last_run.trace if step.target == "(1, 1)"]
    assert shown[1]["seconds"] == pytest.approx(np.mean(steps))


def test_a_plain_python_loop_folds_too(view, bot, surface):
    for _ in range(20):
        bot.move((1, 1))
        bot.move((2, 2))
    for _ in range(3):
        surface.press("a")
    surface.scroll(1, 1)
    assert [(title, count) for title, _, count in summary(view.rows("scroll"))[1:-1]] == [
        ("move", 20),
        ("move", 20),
        ("Done", 0),
        ("press", 3),
    ]


def test_a_failure_is_one_readable_block_apart_from_the_steps_that_worked(view, bot, surface):
    bot.map["lamp"] = opnb.Color((200, 0, 0), (255, 50, 50))
    surface.paint(np.full((200, 320, 3), (250, 0, 0), np.uint8))
    surface.on_input = lambda _: surface.paint(np.zeros((200, 320, 3), np.uint8))
    run = bot.run(repeat(wait(visible("lamp"), timeout=0.3), click((5, 5)), times=2), check=False)
    shown = view.rows("Failed")
    assert [row["title"] for row in shown[1:]] == ["wait", "click", "wait", "Failed"]
    [error] = [row["error"] for row in shown if row["error"]]
    assert "lamp" in error
    assert error in run.reason


def test_a_secret_never_reaches_a_view(view, bot, surface, monkeypatch):
    monkeypatch.setenv("TRACE_PASSWORD", "tr0ub4dor")
    bot.run(type_text(opnb.Secret("trace_password")))
    surface.events.emit(Notice(kind="alert", text="Wrong password: tr0ub4dor"))
    view.rows("alert")
    assert "tr0ub4dor" not in repr(view.messages)


def test_rows_and_messages_are_bounded_and_a_late_view_gets_the_newest(cockpit, view, surface):
    for number in range(3000):
        surface.move(number % 300, number // 300)
    surface.press("a")
    shown = FakeView(cockpit.link).rows("press")
    assert MOST_ROWS <= len(shown) <= 2 * MOST_ROWS
    assert shown[-2]["text"] == "(299, 9)"


def test_a_step_gives_the_frame_and_matches_that_it_saw(view, bot, surface):
    bot.map["lamp"] = opnb.Color((200, 0, 0), (255, 50, 50))
    pixels = np.zeros((200, 320, 3), np.uint8)
    pixels[40:60, 100:130] = (250, 0, 0)
    surface.paint(pixels)
    run = bot.run(opnb.Macro(click("lamp"), move((1, 1))))
    surface.paint(np.zeros_like(pixels))

    step, [jpeg] = view.request_bytes("review.step", run=run.id, number=1)
    assert (step["last"], step["point"]) == (2, list(run.trace.row(1).point))
    assert [match["box"] for match in step["matches"]] == [[100, 40, 30, 20]]
    assert Image.open(io.BytesIO(jpeg)).getpixel((115, 50))[0] > 200
    _, [png] = view.request_bytes("capture.freeze", review={"run": run.id, "number": 1})
    assert np.array_equal(Image.open(io.BytesIO(png)), pixels)
    with pytest.raises(Refused, match="no run"):
        view.request("review.step", run="forgotten", number=1)
