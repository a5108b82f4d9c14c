"""The one way in which a picture, from a file or from Pillow, becomes pixels."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from opnb.core.arguments import positive
from opnb.core.errors import BadArgument, BadFile
from opnb.core.files import PathLike, as_path

ImageSource: TypeAlias = PathLike | bytes | IO[bytes]

MAX_PIXELS = 8192 * 8192
SCALE_KEY = "opnb:scale"


def open_image(source: ImageSource, name: PathLike = "image") -> tuple[NDArray[np.uint8], float]:
    """An image file's pixels, as `pixels_of` gives them, and the scale that opnb saved in it, or else 1.

    `name` is what an error calls a source that has no path.
    """
    with _opened(source, name) as image:
        return pixels_of(image), positive("scale", float(image.info.get(SCALE_KEY, 1)))


def image_size(data: bytes, name: PathLike) -> tuple[int, int]:
    """The size that `open_image` would give. A PNG with no orientation is checked without being decoded."""
    with _opened(data, name) as image:
        if image.format == "PNG" and b"eXIf" not in data and image.info.keys() <= {SCALE_KEY}:
            image.verify()
            return image.size
        height, width = pixels_of(image).shape[:2]
        return width, height


def pixels_of(image: Image.Image) -> NDArray[np.uint8]:
    """A new array of the picture as a viewer shows it: upright, 8 bits deep, and RGB or RGBA."""
    check_size(*image.size)
    upright = ImageOps.exif_transpose(image) or image
    if image.mode == "F" or image.mode.startswith("I"):
        return _deep_grey(upright, image.format)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        # Inks have no colour without their profile. An RGB profile is ignored, as a screen capture does.
        srgb = ImageCms.createProfile("sRGB")
        try:
            upright = (
                ImageCms.profileToProfile(upright, io.BytesIO(profile), srgb, outputMode="RGB") or upright
            )
        except ImageCms.PyCMSError as error:
            raise BadArgument(f"Its CMYK profile cannot be used ({error}). Save it as RGB.") from error
    return np.array(upright.convert("RGBA" if image.has_transparency_data else "RGB"))


def on_white(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """RGB pixels. Those of a transparent area may hold any colour, so white shows through it."""
    if pixels.shape[2] == 3:
        return pixels
    image = Image.fromarray(pixels)
    return np.array(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"))


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise BadArgument(
            f"An image must have from 1 to {MAX_PIXELS:,} pixels, and this one is {width}x{height}."
        )


@contextmanager
def _opened(source: ImageSource, name: PathLike) -> Iterator[Image.Image]:
    """The image with only its header read, so that an oversized one is refused quickly."""
    file: PathLike | IO[bytes]
    if isinstance(source, bytes | io.IOBase):
        file = io.BytesIO(source) if isinstance(source, bytes) else source
    else:
        file = name = as_path(source)  # type: ignore[arg-type]
    try:
        with Image.open(file) as image:
            if image.format == "EPS":
                raise ValueError("PostScript is a program. Save it as PNG.")
            check_size(*image.size)
            yield image
    except FileNotFoundError as error:
        raise BadFile(name, "does not exist. Check the path.") from error
    except UnidentifiedImageError as error:
        problem = f"is not an image that opnb can read. Save {Path(name).name!r} as PNG."
        raise BadFile(name, problem) from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise BadFile(name, f"is not an image that opnb can read: {error}") from error


def _deep_grey(image: Image.Image, format: str | None) -> NDArray[np.uint8]:
    """Greys of more than 8 bits, which Pillow's own conversion would clip to white or round to black."""
    values = np.asarray(image)
    if image.mode.startswith("I;16") or (image.mode == "I" and format in ("PNG", "PPM")):
        whites = [65535]
    else:
        # Floats and 32-bit integers do not say which value is white, so the least usual one that fits is.
        whites = [1, 255, 65535] if image.mode == "F" else [255, 65535]
    white = next((white for white in whites if values.min() >= 0 and values.max() < white + 0.5), None)
    if white is None:
        raise BadArgument(
            f"The picture's values run from {values.min():g} to {values.max():g}, so its white is unknown. "
            "Save it with 8 or 16 bits a channel."
        )
    channels = [np.rint(values.clip(0, white) * (255 / white)).astype(np.uint8)] * 3
    if "transparency" in image.info:
        channels.append(np.uint8(255) * (values != image.info["transparency"]))
    return np.dstack(channels)
