"""Whole macros on Grove in Chromium, judged by the game's own state."""

import random
import subprocess
import sys
import threading

import pytest

import opnb
from opnb import Macro
from opnb.macro import (
    click,
    count,
    drag,
    gained,
    gone,
    hold,
    number,
    repeat,
    text,
    type_text,
    visible,
    wait,
    watch,
)
from tests.support.grove import ready, state
from tests.support.waiting import eventually

FIVE_CELLS = """
import opnb
from opnb.macro import click, count, repeat, text, wait

screen = opnb.Browser(opnb.demo_url(speed=12), scale=SCALE)
bot = opnb.Controller(screen, opnb.Map("my-grove"))

shipped = opnb.Map.load("grove")
bot.map["tree"] = opnb.Sprite.cut(shipped.frames["clearing"], (312, 72, 66, 80))
bot.map["log"] = opnb.Sprite.cut(shipped.frames["visit"], (1060, 56, 56, 52))

chop = opnb.Macro(
    repeat(click("tree"), wait(text("You get some logs", new=True)), until=count("log") >= 12),
    name="chop",
)
run = bot.run(chop)
game = screen.evaluate("grove.state()")
print(run.ok, game["logs"], game["clicks"].count("tree"), len(game["clicks"]), len(run.trace.to_pandas()))
"""

CHOP_AND_BANK = Macro(
    repeat(
        repeat(click("tree", verify=text("You get some logs", "chat", new=True)), until=count("log") >= 12),
        click("bank", verify=gone("log")),
        until=number("banked") >= 36,
    ),
    watch=[watch(visible("dismiss"), click("dismiss", verify=gone("dismiss")))],
)


@pytest.fixture(scope="module")
def screen():
    with opnb.Browser() as browser:
        yield browser


@pytest.fixture
def grove(screen):
    """Opens a game, and gives a Controller with a copy of the shipped map that is never saved."""

    def play(**game):
        screen.resume()
        screen.goto(opnb.demo_url(**game))
        map = opnb.Map()
        map.restore(opnb.Map.load("grove").snapshot())
        return opnb.Controller(screen, map)

    return play


@pytest.mark.parametrize("scale", [1, 2])
def test_the_first_macro_runs_from_a_plain_script(tmp_path, scale):
    (tmp_path / "chop.py").write_text(FIVE_CELLS.replace("SCALE", str(scale)))
    done = subprocess.run([sys.executable, "chop.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["True", "12", "12", "12", "25"], done.stderr


@pytest.mark.timeout(1200)
def test_one_macro_chops_and_banks_through_surprises(grove, screen, full):
    for seed in range(1, 21) if full else [7]:
        grove(seed=seed, speed=40).run(CHOP_AND_BANK)
        game = state(screen)
        assert (game["bank"]["log"], game["logs"], game["dialog"]) == (36, 0, None), seed
        assert game["dismissed"] >= 1
        assert [hit for hit in game["clicks"] if hit != "dismiss"] == (["tree"] * 12 + ["bank"]) * 3


def test_a_broken_sprite_is_recaptured_from_the_failure_and_no_click_is_repeated_or_lost(grove, screen):
    bot = grove(seed=3, speed=20)
    bot.map["log"] = opnb.Sprite(255 - bot.map["log"].images[0][..., :3])
    chop = click("tree", verify=text("You get some logs", "chat", new=True))
    drop = click("log", verify=text("You drop the logs", "chat", new=True), timeout=1, within=30)
    with pytest.raises(opnb.MacroFailed, match="Expected: 'log'") as caught:
        bot.run(repeat(repeat(chop, times=2), drop, times=2))
    run = caught.value.run
    bot.map["log"] = opnb.Sprite.cut(run.frame, state(screen)["slots"][0])
    assert run.resume().ok
    assert (state(screen)["clicks"], state(screen)["logs"]) == (["tree", "tree", "log"] * 2, 2)


def test_the_tooltip_tells_a_tree_from_a_maple(grove, screen):
    bot = grove(seed=2, speed=20)
    maple = ready(screen, "maple")[0]
    eventually(lambda: bot.count("tree"))
    bot.map["any tree"] = bot.map["tree"].with_variant(opnb.Sprite.cut(screen.frame(), maple))
    bot.click("any tree", near=maple.center, tooltip=text("Tree: Chop", "hover"), verify=gained("log") == 1)
    assert state(screen)["clicks"] == ["tree"]


def test_after_stop_the_page_holds_nothing(grove, screen, full):
    bot, seeded = grove(), random.Random(1)
    steps = hold("left", 200), click((300, 300), hold=200), drag((9, 9), (400, 400)), type_text("ab"), wait(1)
    for step in steps * (10 if full else 1):
        timer = threading.Timer(seeded.uniform(0, 0.3), bot.stop)
        timer.start()
        with pytest.raises(opnb.Stopped):
            bot.run(repeat(step))
        timer.join()
        eventually(lambda: (state(screen)["keys"], state(screen)["buttons"]) == ([], 0))
        bot.resume()
