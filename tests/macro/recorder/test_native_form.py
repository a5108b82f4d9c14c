"""A GTK form, judged by what the program prints."""

from types import SimpleNamespace

import pytest

import opnb
from opnb import Macro, Point
from opnb.macro import stable, text, wait
from tests.macro.recorder.forms import Person, impatient

FIELDS = ["Name", "Nights:NUM", "Breakfast:CHK", "Parking:CHK", "Late checkout:CHK", "Room:CB", "Heating:SCL"]
DEFAULTS = {"nights": "2", "parking": "FALSE", "left": 140, "top": 90}


def booking(**changes):
    nights, parking, left, top = (DEFAULTS | changes).values()
    values = ["", f"{nights}!1..9", "FALSE", parking, "FALSE", "Single!Double!Suite", "20"]
    options = ["--form", "--width=420", f"--posx={left}", f"--posy={top}"]
    return opnb.Sandbox(
        ["yad", *options, *(f"--field={field}" for field in FIELDS), *values], size=(700, 500)
    )


@pytest.fixture(scope="module")
def recording():
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    with booking() as screen, pytest.MonkeyPatch.context() as patch:
        patch.setattr("opnb.macro.recorder.recorder.time", clock)
        bot, person = opnb.Controller(screen, opnb.Map()), Person(screen, clock)

        def caption(words):
            bot.run(Macro(wait(text(words)), wait(stable(seconds=0.4))))
            return opnb.Text(words).find(screen.frame())[0].box

        def click(dx, dy, words):
            box = caption(words)
            person.press(Point(box.x + dx, box.center.y + dy))
            clock.now += 1

        recorder = opnb.Recorder(bot).start()
        click(150, 0, "Name")
        person.type("Marta")
        click(397, 0, "Nights")
        click(11, 100, "Name")  # The box of Parking.
        click(30, 0, "Late checkout")
        click(330, 0, "Heating")
        click(200, 0, "Room")
        click(140, 0, "Suite")
        click(130, 0, "Cancel")  # OK is to its right.
        screen.programs[0].wait(20)
        return recorder.stop(), bot.map, screen.programs[0].stdout


@pytest.mark.parametrize("changes", [{}, {"left": 31, "top": 117, "parking": "TRUE"}])
def test_a_replay_prints_what_the_person_entered(recording, changes):
    macro, map, printed = recording
    name, nights, *ticks, room, heating, _ = printed.split("|")
    assert (name, float(nights), ticks, room) == ("Marta", 3, ["FALSE", "TRUE", "TRUE"], "Suite")
    assert heating != "20"
    with booking(**changes) as screen:
        opnb.Controller(screen, map).run(macro)
        screen.programs[0].wait(20)
        assert screen.programs[0].stdout == printed


def test_another_number_to_start_from_fails_and_prints_nothing(recording):
    macro, map, _ = recording
    with booking(nights="5") as screen:
        with pytest.raises(opnb.MacroFailed, match="nights"):
            opnb.Controller(screen, map).run(impatient(macro, 3))
        assert screen.programs[0].stdout == ""
