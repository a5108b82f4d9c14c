import json
import unicodedata

import pytest

import opnb
from opnb import Map, Sprite
from tests.support.maps import COIN, game, shown

CLEAN = """\
format: 1
screen: {size: [480, 320], scale: 1}
entries:
  pièce:
    sprite: art/pièce.png
  no:
    text: 007
    region: [8, 276, 200, 32]
    edge: bottom-left
"""


@pytest.fixture
def load(maps):
    Sprite.cut(shown(game()), COIN, background="keep").save(maps / "game/art/pièce.png")

    def load(text, name="map.yaml"):
        (maps / "game" / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return Map.load(maps / "game" / name)

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n").rstrip(),
        "---\n" + CLEAN.replace("  ", "    ") + "...\n",
        CLEAN.replace(": ", ":\xa0").replace("  ", "\xa0 "),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace("art/pièce.png", r"Art\Pièce.PNG").replace("bottom-left", "Bottom-Left"),
        CLEAN.replace(":\n    sprite:", ":").replace("276", '"276"') + "frames:\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(load, text):
    loaded = load(text)
    assert len(loaded.find("pièce", shown(game()))) == 2
    assert loaded["no"].pattern == "007"
    assert loaded.area("no", shown(game(size=(480, 400)))) == (8, 356, 200, 32)
    loaded["door"] = (1, 2, 3, 4)
    assert list(Map.load("game")) == ["pièce", "no", "door"]


@pytest.mark.parametrize(
    ("old", "new", "line", "says"),
    [
        ("entries", "entrys", 3, "Did you mean 'entries'"),
        ("sprite:", "sprit:", 5, "Did you mean 'sprite'"),
        ("edge", "egde", 9, "Did you mean 'edge'"),
        ("scale", "skale", 2, "Did you mean 'scale'"),
        ("pièce.png", "piece.png", 5, "is missing. Did you mean 'pièce.png'"),
        ("art/", "../../", 5, "leads out of the map's folder"),
        ("art/", "/tmp/", 5, "leads out of the map's folder"),
        ("art/", "C:\\art\\", 5, "leads out of the map's folder"),
        ("art/pièce.png", "map.yaml", 5, "is not an image"),
        (".png", ".png\n    threshold: 7", 6, "threshold must be"),
        (".png", ".png\n    threshold: 0,9", 6, "'threshold' should be"),
        ("200, 32", "200", 8, "four numbers"),
        ("200, 32", "0, 32", 6, "is empty"),
        ("200, 32", ".nan, 32", 8, "four numbers"),
        ("bottom-left", "under", 9, "one of top-left"),
        ("edge: bottom-left", "anchor: piece", 9, "Did you mean 'pièce'"),
        ("edge: bottom-left", "anchor: no", 9, "circle"),
        ("  no:", "  pièce:", 6, "already on line 4"),
        ("    text", "\ttext", 7, "not tabs"),
        ("007", "!!python/object/apply:os.getcwd []", 7, "no meaning in a map"),
        ("format: 1", "format: 2\nlayers: []", 1, "newer opnb"),
        ("text: 007", "kind: Text", 7, "not needed for a Text"),
        ("format: 1\n", "", 1, "'format' needs a value"),
        ("007", "[" * 5000, 7, "nests deeper"),
        ("007", "&loop [*loop]", 7, "expand too far"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_reported_with_its_file_and_line(load, old, new, line, says):
    with pytest.raises(opnb.BadFile) as caught:
        load(CLEAN.replace(old, new))
    assert f"map.yaml, line {line}: " in str(caught.value)
    assert says in str(caught.value)


def test_a_link_out_of_the_folder_is_refused(load, maps):
    (maps / "game/link.png").symlink_to(shown(game()).save(maps / "elsewhere.png"))
    with pytest.raises(opnb.BadFile, match=r"line 5: 'link\.png' leads out"):
        load(CLEAN.replace("art/pièce", "link"))


def test_files_past_the_limits_are_refused(load):
    with pytest.raises(opnb.BadFile, match="larger than the limit"):
        load(CLEAN + "#" * 600_000)
    doubling = "".join(f"k{n}: &k{n} [{f'*k{n - 1}, ' * 9}]\n" for n in range(1, 12))
    with pytest.raises(opnb.BadFile, match="expand too far"):
        load("k0: &k0 x\n" + doubling)


OPERATOR = {
    "game": "quest",
    "viewport": [960, 320],
    "notes": "Operator ignores keys that it does not know",
    "regions": {"status": [16, 276, 400, 32], "bag": [640, 60, 288, 108], "berry": [0, 0, 10, 10]},
    "colors": {"berry": {"lo": [350, 0.8, 0.8], "hi": [10, 1, 1]}},
    "templates": {"coin": "art/pièce.png"},
    "ocr": [{"label": "status", "region": "status"}],
    "grids": {
        "slots": {"region": "bag", "cols": list("wxyz"), "rows": [1, 2, 3], "label": "slot_{col}{row}"}
    },
}


def test_an_operator_map_plays_and_is_saved_as_a_new_map(load, maps):
    load(source := json.dumps(OPERATOR, indent=1), "quest.json").save()
    frame = shown(game())
    for loaded in (Map.load(maps / "game/quest.json"), Map.load("quest")):
        assert loaded.see(frame).counts == {"berry": 1, "coin": 2, "status": 2}
        assert loaded.box("slot_x1", frame) == (356, 60, 36, 36)
        assert loaded.box("berry_region", frame) == (0, 0, 5, 10)
    assert (maps / "game/quest.json").read_text() == source
    with pytest.raises(opnb.BadFile, match="did not load"):
        Map.load(maps / "game/quest.json").save()


def test_an_operator_mistake_has_a_line(load):
    with pytest.raises(opnb.BadFile, match=r"line 5: region 'chta' .* Did you mean 'chat'"):
        load("game: x\nregions: {chat: [0, 0, 9, 9]}\ncolors:\nocr:\n  - {region: chta}\n", "quest.yml")


def test_the_sample_operator_map(samples):
    loaded, frame = Map.load(samples / "formats/operator-map.yaml"), shown(game(), window=(500, 700))
    assert set(loaded) == {
        "apple",
        "plum",
        "storm_warning",
        "ladder",
        "banner",
        "tally",
        "shelf",
        "field",
        "crates",
    }
    assert (loaded["apple"].lo, loaded["apple"].min_area, loaded["plum"].min_area) == (
        (345, 0.6, 0.5),
        140,
        60,
    )
    assert loaded.box("crate_R2", frame) == (435, 250, 50, 100)
    assert loaded.box("banner", frame) == (15, 16, 470, 52)
