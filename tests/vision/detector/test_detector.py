import os
import pickle
import subprocess
import sys
from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.accuracy.objects import ObjectFrames
from opnb import BadArgument, BadFile, Box, Detector, Frame, Map, NotInstalled, OutOfFrame
from opnb.vision.detector import boxes, search, weights
from tests.support.pasture import poses

BLANK = Frame(np.zeros((60, 80, 3), np.uint8))
BOX = (5, 5, 20, 20)


@pytest.fixture(scope="module")
def pasture():
    return list(poses(range(1, 16)))


@pytest.fixture(scope="module")
def pigs(pasture):
    return Detector.learn([(pose.frame, pose.boxes("pig")) for pose in pasture[:3]])


def assert_finds(detector, kind, tried):
    points = [(pose, [match.center for match in detector.find(pose.frame)]) for pose in tried]
    right = [any(box.contains(at) for box in pose.boxes(kind, 1)) for pose, found in points for at in found]
    seen = [any(map(box.contains, found)) for pose, found in points for box in pose.clear(kind)]
    assert np.mean(right) >= 0.95
    assert np.mean(seen) >= 0.85


def test_it_finds_animals_from_other_sides_on_other_ground(pigs, pasture):
    assert_finds(pigs, "pig", pasture[3:])
    assert pigs.find(BLANK) == pigs.find(Frame(BLANK.pixels[:1, :1])) == []


def test_it_follows_the_scale_of_the_frame(pigs, pasture):
    frame = pasture[4].frame
    larger = frame.pixels.repeat(2, 0).repeat(2, 1)
    found = pigs.find(Frame(larger, 2))
    pairs = list(zip(pigs.find(frame), found, strict=True))
    assert pairs
    assert all(small.box.scale(2).contains(large.center) for small, large in pairs)
    assert pigs.resized(2).find(Frame(larger)) == found


def test_a_region_keeps_the_matches_that_are_in_it(pigs, pasture):
    frame = pasture[4].frame
    best = pigs.find(frame)[0]
    [alone] = pigs.find(frame, best.box)
    assert best.box.contains(alone.center)


def test_a_saved_detector_gives_the_same_matches_and_keeps_its_examples(pigs, pasture, tmp_path):
    Map(tmp_path / "farm")["pig"] = pigs.with_threshold(0.6)
    loaded, frame = Map.load(tmp_path / "farm"), pasture[3].frame
    expected = [match._replace(label="pig") for match in pigs.with_threshold(0.6).find(frame)]
    assert (
        loaded.find("pig", frame) == pickle.loads(pickle.dumps(loaded["pig"])).find(frame) == expected != []
    )
    assert list(loaded["pig"].example_of(pasture[0].frame).boxes) == pasture[0].boxes("pig")

    np.save(tmp_path / "farm" / "pig.npy", np.zeros(3))
    with pytest.raises(BadFile, match="not a detector's array"):
        Map.load(tmp_path / "farm")


def test_a_map_refuses_more_example_pixels_than_it_could_open(pigs, tmp_path, monkeypatch):
    monkeypatch.setattr("opnb.vision.map.file.encode.MAX_PIXELS", 1_000_000)
    farm = Map(tmp_path / "farm")
    farm["pig"] = pigs
    with pytest.raises(BadArgument, match="pixels in all"):
        farm["hog"] = pigs
    assert list(farm) == list(Map.load(tmp_path / "farm")) == ["pig"]


def test_a_missed_object_is_found_once_it_is_marked(pigs, pasture):
    pose = pasture[4]
    rock = pose.clear("rock")[0]
    assert not pigs.find(pose.frame, rock)
    taught = pigs.corrected(pose.frame, rock.center, True)
    assert taught.find(pose.frame, rock)
    # The frame's pigs were not boxed, and must not have been learnt as ground.
    assert all(taught.find(pose.frame, box) for box in pose.clear("pig"))


def rings(seed, *colors):
    """Four rings of each colour on mottled ground, and the boxes of the first colour's."""
    random = np.random.default_rng(seed)
    pixels = cv2.resize(random.integers(60, 110, (12, 16, 3), np.uint8), (400, 300))
    places = [
        Box(10 + cell % 5 * 78, 10 + cell // 5 * 70, *random.integers(40, 56, 2).tolist())
        for cell in random.permutation(20).tolist()
    ]
    for at, box in enumerate(places[: 4 * len(colors)]):
        cv2.ellipse(pixels, box.center, (box.w // 2 - 4, box.h // 2 - 4), 0, 0, 360, colors[at // 4], 8)
    return Frame(pixels), places[:4]


def test_labels_in_a_map_share_a_pass_and_rule_each_other_out(monkeypatch):
    yellow, cream = (240, 220, 40), (240, 220, 90)
    game = Map()
    game["gold"], game["pale"] = (Detector.learn([rings(1, color)]) for color in (yellow, cream))
    game["gold again"] = game["gold"]
    passes, feature_maps = [], search.feature_maps
    monkeypatch.setattr(search, "feature_maps", lambda pixels: passes.append(1) or feature_maps(pixels))

    frame, _ = rings(2, yellow, cream)
    assert len(game["gold"].find(frame)) > 4
    # The middle of a ring's box is ground, so this also shows that a center is on its object.
    for label, color in ("gold", yellow), ("gold again", yellow), ("pale", cream):
        assert [tuple(frame.pixels[y, x]) for _, _, (x, y), *_ in game.find(label, frame)] == [color] * 4
    assert game.near_misses("gold", frame)[0].text == "looks more like 'pale'"
    assert len(passes) == 1


def test_real_3d_objects_are_found_from_two_or_three_frames(samples, full):
    frames, counts = ObjectFrames(samples), Counter()
    for label in frames.teach if full else ["tree"]:
        detector = frames.learn(label)
        for name in frames.tried(label)[:: 1 if full else 3]:
            counts.update(frames.counts(label, name, detector.find(frames.frame(name))))
    assert counts["right"] / counts["matches"] >= 0.9
    assert counts["found"] / counts["objects"] >= 0.85


@pytest.mark.parametrize(
    ("examples", "error", "message"),
    [
        ([], BadArgument, "at least one box"),
        ([(BLANK, [])], BadArgument, "at least one box"),
        (BLANK, BadArgument, "list of"),
        ((BLANK, [BOX]), BadArgument, "is a pair"),
        ([(BLANK, BOX)], BadArgument, "boxes are a list"),
        ([("shot.png", [BOX])], BadArgument, "Expected a Frame"),
        ([(BLANK, [(1, 1, 2, 2)])], BadArgument, "under 4 pixels"),
        ([(BLANK, [(90, 0, 9, 9)])], OutOfFrame, "does not fit"),
        ([(BLANK, [BOX] * 501)], BadArgument, "500 boxes"),
        ([(Frame(BLANK.pixels + shade), [BOX]) for shade in range(101)], BadArgument, "100 frames"),
    ],
)
def test_bad_examples_are_refused(examples, error, message):
    with pytest.raises(error, match=message):
        Detector.learn(examples)


def test_bad_corrections_are_refused(pigs):
    with pytest.raises(OutOfFrame):
        pigs.corrected(BLANK, (80, 0), True)
    with pytest.raises(BadArgument, match="right is True"):
        pigs.corrected(BLANK, (0, 0), "wrong")
    with pytest.raises(BadArgument, match="threshold"):
        pigs.with_threshold(55)


def test_weights_come_from_a_folder_and_are_checked(tmp_path, monkeypatch):
    cached = weights.RESNET._path()
    monkeypatch.setenv("OPNB_MODELS", str(tmp_path))
    with pytest.raises(NotInstalled, match=r"lacks timm/resnet18.*model\.safetensors"):
        weights.RESNET.load()
    file = tmp_path / weights.RESNET.name / "model.safetensors"
    file.parent.mkdir(parents=True)
    file.write_bytes(cached.read_bytes()[:-1])
    with pytest.raises(BadFile, match="is damaged"):
        weights.RESNET.load()
    file.write_bytes(cached.read_bytes())
    assert weights.RESNET.load()["conv1.weight"].shape == (64, 3, 7, 7)


def test_offline_a_map_opens_and_its_first_search_says_what_to_fetch(pigs, tmp_path):
    Map(tmp_path / "farm")["pig"] = pigs
    script = (
        "import opnb; pigs = opnb.Map.load('./farm')['pig']; print(pigs); pigs.find(pigs.examples[0].frame)"
    )
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    offline.pop("OPNB_MODELS", None)
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=offline, capture_output=True, text=True
    )
    assert "<Detector 'pig'" in ended.stdout
    said = ended.stderr.splitlines()[-1]
    assert all(part in said for part in ("NotInstalled", "OPNB_MODELS", weights.RESNET.url, weights.DINO.url))


@given(*[st.builds(Box, *[st.integers(-20, 20)] * 2, *[st.integers(1, 30)] * 2)] * 2)
def test_the_shared_area_of_rows_is_that_of_boxes(one, other):
    common = one.clip(other)
    assert boxes.shared(boxes.as_rows([one]), boxes.as_rows([other])) == (common.area if common else 0)
