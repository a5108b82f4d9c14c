import pytest
from hypothesis import given
from hypothesis import strategies as st

import opnb
from opnb.macro import click, gained, press, repeat, visible, wait, watch
from opnb.macro.model.steps import Repeat
from opnb.macro.recorder.compose import folded
from tests.support.grove import state, steer_click, use


@pytest.fixture(scope="module")
def screen():
    with opnb.Browser() as browser:
        yield browser


def unrolled(steps):
    return [
        each
        for step in steps
        for each in (unrolled(step.steps) * step.times if isinstance(step, Repeat) else [step])
    ]


@given(st.text("abc", max_size=30))
def test_folding_keeps_the_steps_and_leaves_no_repeat(letters):
    beats = folded([(press(letter),) for letter in letters])
    assert unrolled(step for beat in beats for step in beat) == [press(letter) for letter in letters]
    assert all(beats[n : n + 2] != beats[n + 2 : n + 4] for n in range(len(beats) - 3))


def test_loops_nest():
    [(loop,)] = folded([(press(letter),) for letter in "aaab" * 3])
    assert loop == repeat(repeat(press("a"), times=3), press("b"), times=3)


@pytest.mark.timeout(900)
def test_a_routine_recorded_with_no_map_plays_on_other_seeds(screen, full):
    screen.goto(opnb.demo_url(seed=11, speed=4))
    bot = opnb.Controller(screen, opnb.Map())
    recorder = opnb.Recorder(bot).start()
    for nth in range(3):
        use(screen, "tree", nth)
    use(screen, "rock")
    use(screen, "bank")
    macro = recorder.stop()
    assert getattr(macro.steps[0], "times", None) == 3, macro.to_python()
    for seed in range(12, 32 if full else 14):
        screen.goto(opnb.demo_url(seed=seed, speed=10))
        bot.run(macro)
        assert state(screen)["bank"] == {"log": 3, "ore": 1}, seed


def test_known_labels_are_used_and_an_interruption_becomes_a_watcher(screen):
    screen.goto(opnb.demo_url(seed=5, speed=50))
    for _ in range(26):
        use(screen, "tree")
    use(screen, "bank")
    grove = opnb.Map()
    grove.restore(opnb.Map.load("grove").snapshot())
    recorder = opnb.Recorder(opnb.Controller(screen, grove)).start()
    for nth in range(9):
        use(screen, "tree", nth)
        if dialog := state(screen)["dialog"]:
            steer_click(screen, opnb.Box.of(dialog["dismiss"]).center)
    assert (
        recorder.stop().to_python()
        == opnb.Macro(
            repeat(click("tree"), wait(gained("log") >= 1), times=9),
            name="recorded",
            watch=[watch(visible("dismiss"), click("dismiss"))],
        ).to_python()
    )
