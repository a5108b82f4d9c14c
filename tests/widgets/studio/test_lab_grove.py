"""A whole map made by pointing in real JupyterLab, judged by the game's own state."""

from playwright.sync_api import expect

import opnb
from opnb import Box
from tests.support.cockpit import CockpitView, grove_cell
from tests.support.studio import StudioPage, contents, replayed

STATE = "screen.evaluate('grove.state()')"
CHAT = (4, 566, 960, 126)

PLAY = """\
def play(screen):
    before = screen.evaluate("grove.state()")
    player = opnb.Controller(screen, opnb.Map.load("my-grove"))
    for logs in range(before["logs"] + 1, 4):
        chopped = (count("log", region="inventory") >= logs) & text("You get some logs", region="chat")
        player.run(opnb.Macro(click("tree"), wait(chopped, timeout=60)))
    player.run(opnb.Macro(click("bank"), wait(gone("log"), timeout=60)))
    after = screen.evaluate("grove.state()")
    return after["bank"]["log"] - before["bank"]["log"], set(after["clicks"][len(before["clicks"]):])"""

AT_SCALE_2 = """\
screen.close()
screen = opnb.Browser(opnb.demo_url(seed=5, speed=8, surprises=False), scale=2)"""


def test_a_grove_map_built_by_gestures_plays_after_a_resize_and_at_scale_2(lab):
    notebook = lab.open(grove_cell(seed=3, speed=8, surprises=False), PLAY, AT_SCALE_2, size=(1300, 1100))
    notebook.run(1, 0)
    cockpit = CockpitView(notebook)
    cockpit.wait_for("Live")

    def thing(kind):
        things = notebook.value(STATE)["things"]
        return next(Box.of(each["box"]) for each in things if each["kind"] == kind and each["ready"])

    def play():
        assert notebook.value("play(screen)") == (3, {"tree", "bank"})

    # One tree is chopped by hand, so that there is a log and a chat line to point at.
    cockpit.click(*thing("tree").center)
    state = notebook.until(f"(s := {STATE})['logs'] == 1 and not s['busy'] and s")
    cockpit.button("Studio").click()
    studio_page = StudioPage(notebook)
    assert notebook.value("len(bot.map), len(bot.map.frames)") == (0, 0)

    studio_page.make("Sprite", Box.of(state["slots"][0]).pad(-4), "log")
    studio_page.make("Grid", Box.of(state["slots"][9]).center, "inventory")
    studio_page.make("Sprite", thing("bank").pad(4), "bank")
    studio_page.make("Text", CHAT, "chat")
    last = len(state["chat"])
    says = studio_page.field(f"Line {last} says")
    expect(says).not_to_have_value("")
    for number, line in enumerate(state["chat"], 1):
        with studio_page.writing(line):
            studio_page.field(f"Line {number} says").clear()
            studio_page.page.keyboard.type(f"{line}\n")
    expect(studio_page.field("Font")).to_contain_text("Learned")

    trees = notebook.until(f"all(t['ready'] for t in {STATE}['things']) and {STATE}['things']")
    studio_page.button("Go live").click()
    expect(studio_page.button("Freeze")).to_be_visible()
    # The saved frame, which may have a stump, stays on show until a new one has been taken.
    expect(studio_page.field("Frames")).to_have_value("")
    studio_page.make("Sprite", thing("tree").pad(4), "tree")
    standing = sum(each["kind"] == "tree" for each in trees)
    expect(studio_page.card("tree").locator(".st-count")).to_have_text(str(standing))
    with studio_page.writing('.pin("frame'):
        studio_page.button("Right").click()

    saved = opnb.Map.load(notebook.folder / "maps" / "my-grove")
    assert (saved["inventory"].rows, saved["inventory"].cols) == (7, 4)
    assert saved.check().results
    assert contents(replayed(studio_page.script(), saved, "bot.map")) == contents(saved)
    studio_page.button("Go live").click()
    play()

    # The game is now drawn half as large, and off center.
    notebook.value("screen.resize((900, 560))")
    expect(studio_page.canvas).to_have_css("aspect-ratio", "900 / 560")
    notebook.until(f"{STATE}['slots'][0][2] < {state['slots'][0][2]}")
    expect(studio_page.card("tree").locator(".st-count")).to_have_text("0")
    with studio_page.writing("bot.map.fit("):
        studio_page.button("Fit").click()
    play()

    notebook.page.evaluate("document.activeElement.blur()")
    notebook.run(2)
    assert notebook.value("screen.frame().size") == (2560, 1440)
    play()
