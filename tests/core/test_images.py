"""Every way of opening a picture gives what a viewer shows."""

import numpy as np
import pytest
from PIL import Image

import opnb
from opnb import Frame, Map, Sprite

COLORS = np.random.default_rng(1).integers(0, 256, (6, 9, 3), np.uint8)
GREYS = COLORS[..., 0]
ORIENTATION = 0x112


def exif(orientation):
    tags = Image.Exif()
    tags[ORIENTATION] = orientation
    return tags


PICTURES = {
    "turned.png": (Image.fromarray(np.rot90(COLORS)), {"exif": exif(6)}, COLORS),
    "turned.tiff": (Image.fromarray(np.rot90(COLORS, -1)), {"exif": exif(8)}, COLORS),
    "mirrored.webp": (Image.fromarray(COLORS[:, ::-1]), {"exif": exif(2), "lossless": True}, COLORS),
    "16-bit.png": (Image.fromarray(GREYS * np.uint16(257)), {}, GREYS),
    "16-bit.pgm": (Image.fromarray(GREYS * np.uint16(257)), {}, GREYS),
    "big-endian.tiff": (Image.fromarray((GREYS * np.uint16(257)).astype(">u2")), {}, GREYS),
    "32-bit.tiff": (Image.fromarray(GREYS * np.int32(257)), {}, GREYS),
    "float.tiff": (Image.fromarray(GREYS / np.float32(255)), {}, GREYS),
    "float-255.tiff": (Image.fromarray(GREYS.astype(np.float32)), {}, GREYS),
    "palette.gif": (Image.fromarray(COLORS).quantize(), {}, COLORS),
    "cmyk.tiff": (Image.fromarray(COLORS).convert("CMYK"), {}, COLORS),
}


def map_of(path):
    (path.parent / "map.yaml").write_text(
        f"format: 1\nentries: {{a: {path.name}}}\nframes: {{a: {path.name}}}"
    )
    return Map.load(path.parent)


@pytest.mark.parametrize("name", PICTURES)
def test_every_door_gives_the_same_pixels(tmp_path, name):
    image, options, expected = PICTURES[name]
    image.save(path := tmp_path / name, **options)
    map = map_of(path)
    with Image.open(path) as opened, opnb.Replay(path) as replay:
        frames = [
            Frame.open(path),
            Frame.open(path.read_bytes()),
            Frame(opened),
            map.frames["a"],
            replay.frame(),
        ]
        sprites = [Sprite.open(path), Sprite(opened), map["a"]]
    for pixels in [frame.pixels for frame in frames] + [sprite.images[0][..., :3] for sprite in sprites]:
        assert pixels.shape == COLORS.shape
        assert (pixels == np.atleast_3d(expected)).all()
    assert map.frames.kept("a").screen.size == (9, 6)


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (Image.fromarray(np.array([[[0, 0, 0, 0], [9, 9, 9, 255]]], np.uint8)), {}),
        (Image.fromarray(np.array([[[0, 0], [9, 255]]], np.uint8)), {}),
        (Image.fromarray(np.array([[0, 9]], np.uint8)).convert("P"), {"transparency": 0}),
        (Image.fromarray(np.array([[0, 9 * 257]], np.uint16)), {"transparency": 0}),
    ],
)
def test_transparency_is_a_sprite_s_mask_and_white_in_a_frame(tmp_path, image, options):
    image.save(path := tmp_path / "clear.png", **options)
    assert Frame.open(path).pixels.tolist() == [[[255] * 3, [9] * 3]]
    for sprite in Sprite.open(path), map_of(path)["a"]:
        assert sprite.images[0].tolist() == [[[0, 0, 0, 0], [9, 9, 9, 255]]]


@pytest.mark.parametrize("value", [-3, 1e6, np.nan])
def test_a_picture_with_no_known_white_is_refused(tmp_path, value):
    Image.fromarray(np.full((2, 2), value, np.float32)).save(tmp_path / "depth.tiff")
    with pytest.raises(opnb.BadFile, match=r"depth\.tiff.*8 or 16 bits"):
        Frame.open(tmp_path / "depth.tiff")
