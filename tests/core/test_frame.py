import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from opnb import BadArgument, BadFile, Frame, OutOfFrame

images = arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3)))


@given(images, st.sampled_from([1, 1.25, 2]))
def test_a_saved_or_pickled_frame_keeps_its_pixels_and_scale(tmp_path_factory, pixels, scale):
    frame = Frame(pixels, scale)
    path = frame.save(tmp_path_factory.getbasetemp() / "frames" / "clairière 森.PNG")
    for copy in (Frame.open(path), pickle.loads(pickle.dumps(frame))):
        assert np.array_equal(copy.pixels, pixels)
        assert copy.scale == scale


def test_a_frame_never_changes():
    pixels = np.zeros((4, 6, 3), np.uint8)
    frame = Frame(pixels)
    pixels[:] = 9
    assert frame.size == (6, 4)
    assert frame.pixels.max() == 0
    with pytest.raises(ValueError, match="read-only"):
        frame.pixels[0, 0] = 1


def test_crop_takes_the_box_and_refuses_one_that_sticks_out():
    pixels = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
    assert np.array_equal(Frame(pixels).crop((1, 2, 3, 2)).pixels, pixels[2:4, 1:4])
    with pytest.raises(OutOfFrame, match="6x4"):
        Frame(pixels).crop((4, 0, 3, 2))


def test_sixteen_bit_grey_is_scaled_and_not_clipped():
    image = Image.fromarray(np.full((2, 2), 0x8000, np.uint16))
    assert Frame(image).pixels[0, 0].tolist() == [128, 128, 128]


def test_bad_sources_say_what_is_wrong(tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    with pytest.raises(BadFile, match="not an image"):
        Frame.open(tmp_path / "notes.png")
    with pytest.raises(BadFile, match="does not exist"):
        Frame.open(tmp_path / "absent.png")
    with pytest.raises(BadArgument, match=r"Frame\.open"):
        Frame("shot.png")
    with pytest.raises(BadArgument, match="PNG"):
        Frame(np.zeros((1, 1, 3), np.uint8)).save(tmp_path / "shot.jpg")


def test_an_oversized_image_is_refused(tmp_path):
    Image.new("1", (8193, 8193)).save(tmp_path / "huge.png")
    with pytest.raises(BadFile, match="8193x8193"):
        Frame.open(tmp_path / "huge.png")
