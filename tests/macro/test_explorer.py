"""Exploring a web app proposes scenes that go_to can use. The page's own state is the judge."""

import random
from contextlib import closing

import pytest
from PIL import Image, ImageDraw

import opnb
from opnb.guards import Guard
from opnb.macro import click, press, text
from opnb.surfaces.inputs import Key
from tests.support import arcade
from tests.support.painted import PaintedSurface
from tests.support.site import Site
from tests.support.waiting import eventually

PAGES = ["home", "shop", "basket", "levels", "settings"]


@pytest.fixture(scope="module")
def screen():
    with closing(Site()) as site:
        url = site.serve(arcade.PAGE.read_bytes(), content_type="text/html")
        with opnb.Browser(url, size=arcade.SIZE, allow=[site.origin]) as browser:
            yield browser


@pytest.fixture(scope="module")
def explored(screen, tmp_path_factory):
    bot = opnb.Controller(screen, tmp_path_factory.mktemp("maps") / "arcade")
    explorer = opnb.Explorer(bot).start()
    for caption in arcade.WALK:
        screen.evaluate(f"state.offers = {int(caption == 'Levels')}")
        arcade.click(screen, caption)
        eventually(lambda: screen.evaluate("state.page") != "loading")
    proposal = explorer.stop()
    assert (list(bot.scenes), list(bot.map)) == ([], [])
    proposal.accept(arcade.NAMES)
    return opnb.Controller(screen, bot.map.folder)


def test_each_page_the_popup_and_the_exits_are_proposed(explored):
    scenes = explored.scenes
    assert {name: list(scene.exits) for name, scene in scenes.items()} == {
        "home": ["shop", "levels", "settings"],
        "shop": ["basket", "home"],
        "basket": ["shop"],
        "offer": [],
        "levels": ["home"],
        "settings": ["home"],
    }
    assert [name for name, scene in scenes.items() if scene.dismiss] == ["offer"]
    assert scenes["home"].exits["shop"] == (click(text("Shop", exact=True)),)
    assert len(explored.map.check().results) == 6
    assert explored.map.check()


def test_go_to_arrives_through_loading_screens_and_popups(explored, screen, full):
    explored.scenes.unknown = press("escape")
    screen.evaluate(f"Object.assign(state, {{loading: {4000 if full else 400}, offers: 0.4, seed: 7}})")
    choices, before = random.Random(3), screen.evaluate("state.dismissed")
    for goal in ["basket", *(choices.choice(PAGES) for _ in range(9 * full))]:
        explored.go_to(goal)
        assert screen.evaluate("[state.page, offer.open]") == [goal, False]
    state = screen.evaluate("state")
    assert (state["bought"], state["cancelled"]) == (0, 0)
    assert state["dismissed"] > before


def test_a_guard_judges_the_steps_that_go_to_takes(screen):
    bot = opnb.Controller(screen)
    bot.scenes.add("offer", text("Limited offer"), dismiss=click(text("Buy now")))
    bot.scenes.add("home", text("Welcome back"))
    screen.evaluate("state.offers = 1; show('home')")
    with (
        closing(Guard(bot)) as guard,
        guard,
        pytest.raises(opnb.MacroFailed, match=r"Blocked.*Buy now") as raised,
    ):
        bot.go_to("home")
    assert (screen.evaluate("state.bought"), raised.value.run.failure.scenes) == (0, ("offer",))


class KeyboardMenu(PaintedSurface):
    """Four entries with no words. The cursor does not wrap, and is remembered while an entry is open."""

    def __init__(self):
        super().__init__((320, 240), self._react)
        self.cursor, self.opened = 0, None
        self._react(Key("Escape", True))

    def _react(self, event):
        if not (isinstance(event, Key) and event.down):
            return
        if self.opened is None:
            self.cursor = min(3, max(0, self.cursor + {"ArrowDown": 1, "ArrowUp": -1}.get(event.key, 0)))
        self.opened = {"Enter": self.cursor, "Escape": None}.get(event.key, self.opened)
        art = random.Random(str(self.opened))
        picture = Image.frombytes("RGB", (20, 15), art.randbytes(900)).resize(self.size, Image.NEAREST)
        if self.opened is None:
            top = 32 + 48 * self.cursor
            ImageDraw.Draw(picture).ellipse((16, top, 62, top + 30), "white", "black", 4)
        self.paint(picture)


def test_a_keyboard_menu_is_followed_from_wherever_its_cursor_was_left():
    with KeyboardMenu() as menu:
        bot = opnb.Controller(menu)
        explorer = opnb.Explorer(bot).start()
        for key in "Enter", "Escape", "ArrowDown", "ArrowDown", "Enter", "Escape":
            menu.steer(Key(key, True))
            menu.steer(Key(key, False, held=0.05))
        proposal = explorer.stop()
        proposal.accept(dict(zip(proposal.names, ["menu", "first", "third"], strict=True)))
        bot.go_to("third")
        assert menu.opened == 2
        menu.cursor = 3
        bot.go_to("first")
        assert menu.opened == 0
