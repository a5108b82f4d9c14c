"""A clip recorded in the cockpit makes a sprite, whose allowances the Studio then sets."""

from playwright.sync_api import expect

from tests.support.cockpit import CockpitView
from tests.support.studio import StudioPage

WALKING = """\
import itertools, threading, time
import numpy as np
import opnb
from tests.support import scenes
from tests.support.painted import PaintedSurface

def scene(x, figure):
    pixels = ground.copy()
    scenes.paste(pixels, figure, x, 120)
    return pixels

def walk():
    while not screen.closed:
        for step, x in enumerate(range(60, 400, 20) if walking else [60]):
            screen.paint(scene(x, scenes.walker(step)))
            time.sleep(0.25)

def recorded(seconds, record=PaintedSurface.record_clip):
    global walking
    threading.Timer(0.2, lambda: globals().update(walking=True)).start()
    return record(screen, seconds)

ground, walking = scenes.ground("meadow", np.random.default_rng(4), (640, 360)), False
screen = PaintedSurface((640, 360))
screen.record_clip = recorded
threading.Thread(target=walk, daemon=True).start()
bot = opnb.Controller(screen, opnb.Map("walker"))
cockpit = opnb.Cockpit(bot)
cockpit"""

STUDIO = """\
screen.close()
facing_left = opnb.Frame(scene(300, scenes.walker(3)[:, ::-1]))
studio = opnb.Studio(bot.map, frame=facing_left)
studio"""


def test_record_a_clip_box_the_walker_and_allow_it_to_face_left(lab, pytestconfig):
    path = f"import sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r})\n"
    notebook = lab.open(path + WALKING, STUDIO, size=(1300, 1100))
    notebook.run(0)
    view = CockpitView(notebook)
    view.wait_for("Live")
    view.button("Capture").click()
    view.button("Record a clip").click()
    expect(view.root.get_by_text("Recording for 4 s")).to_be_visible()
    expect(view.root.get_by_text("The clip's first frame")).to_be_visible()
    view.drag((58, 118), (101, 169))
    notebook.page.keyboard.type("walker\n")
    expect(view.python).to_have_text(
        'bot.map["walker"] = opnb.Sprite.from_clip(cockpit.clip, (58, 118, 44, 52))'
    )
    assert notebook.value("[len(bot.map['walker'].find(frame)) for frame in cockpit.clip[-3:]]") == [1, 1, 1]

    notebook.run(1)
    studio = StudioPage(notebook)
    studio.card("walker").click()
    expect(studio.button("Animated")).to_have_attribute("aria-pressed", "true")
    with studio.writing(".allowing(mirror=True)"):
        studio.button("Mirrored").click()
    with studio.writing(".allowing(cover=0.25)"):
        studio.button("Covered").click()
    expect(studio.field("Percent hidden")).to_have_value("25")
    with studio.writing(".allowing(cover=0.1)"):
        studio.field("Percent hidden").fill("10")
        studio.field("Percent hidden").press("Enter")
    saved = "opnb.Map.load('walker')['walker']"
    assert notebook.value(f"{saved}.allowances") == {"mirror": True, "cover": 0.1, "deform": True}
    assert notebook.value(f"[match.mirrored for match in {saved}.find(facing_left)]") == [True]
