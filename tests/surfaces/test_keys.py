import pytest

from opnb import BadArgument
from opnb.surfaces.keys import parse_chord


@pytest.mark.parametrize(
    ("chord", "keys"),
    [
        ("ctrl+a", ("Control", "a")),
        ("Ctrl + A", ("Control", "a")),
        ("ctrl+shift+t", ("Control", "Shift", "T")),
        ("ctrl++", ("Control", "+")),
        ("+", ("+",)),
        ("A", ("A",)),
        ("é", ("é",)),
        ("Page_Down", ("PageDown",)),
        ("RETURN", ("Enter",)),
        ("cmd+space", ("Meta", " ")),
        ("KeyW", ("w",)),
    ],
)
def test_chords_as_people_write_them(chord, keys):
    assert parse_chord(chord) == keys


def test_a_misspelt_key_gets_the_nearest_name():
    with pytest.raises(BadArgument, match="'escape'"):
        parse_chord("ctrl+escpe")
