"""The images, frames, arrays and fonts that a map's YAML points to."""

import hashlib
import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from opnb.core.errors import BadArgument, BadFile, suggest
from opnb.core.files import read_bytes
from opnb.core.frame import Frame, encode_png
from opnb.core.images import MAX_PIXELS, image_size, on_white, open_image
from opnb.vision.map.folders import file_stem, spelled_on_disk
from opnb.vision.text.font.font import Font

MAX_FILE_BYTES = 200_000_000
MAX_FONT_BYTES = 10_000_000

FORMS = {"image": "{}.png", "frame": "frames/{}.png", "array": "{}.npy", "font": "{}.font.json"}
"""What a finder's data may hold as a file, and how that file is named. An image is an RGBA array."""


@dataclass(frozen=True)
class Asset:
    """A file that an entry needs. Two with the same content are equal, whatever they would be called."""

    form: str
    digest: bytes
    encode: Callable[[], bytes] = field(compare=False)
    pixels: int = field(default=0, compare=False)

    @classmethod
    def of(cls, value: object, scale: float) -> "Asset | None":
        """The file for a value in the data of a finder of this `scale`, unless it is a plain value."""
        if isinstance(value, Font):
            return cls.encoded(
                "font", json.dumps(value.to_data(), indent=1, ensure_ascii=False).encode() + b"\n"
            )
        if isinstance(value, Frame):
            return cls._picture("frame", value.masked().pixels, value.scale)
        if not isinstance(value, np.ndarray):
            return None
        if value.dtype == np.uint8 and value.shape[2:] == (4,) and value.size:
            return cls._picture("image", value.copy() if value.flags.writeable else value, scale)
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        return cls.encoded("array", buffer.getvalue())

    @classmethod
    def encoded(cls, form: str, data: bytes) -> "Asset":
        return cls(form, hashlib.sha256(data).digest(), partial(bytes, data))

    @classmethod
    def _picture(cls, form: str, pixels: Any, scale: float) -> "Asset":
        """It is known by its pixels, so that only a new one has to be compressed."""
        digest = hashlib.sha256(repr((pixels.shape, float(scale))).encode() + pixels.tobytes()).digest()
        return cls(form, digest, partial(encode_png, pixels, scale), pixels[..., 0].size)

    def name_for(self, label: str) -> str:
        return FORMS[self.form].format(file_stem(label))


class Files:
    """Reads the files of one map, and remembers what each held. Errors get their line from the caller."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names: dict[bytes, str] = {}
        """How the YAML spells the file that holds each asset."""
        self.read: dict[str, tuple[Path, bytes]] = {}
        """Each file's path and content, by the YAML's spelling."""
        self._pixels = 0

    def load(self, form: str, name: str) -> tuple[Any, float]:
        """The value that a file of one of the `FORMS` holds, and a picture's scale, which is otherwise 1."""
        path, data = self._fetch(name, MAX_FONT_BYTES if form == "font" else MAX_FILE_BYTES)
        if form in ("font", "array"):
            try:
                value = json.loads(data) if form == "font" else np.lib.format.read_array(io.BytesIO(data))
            except (ValueError, RecursionError, MemoryError) as error:
                raise BadFile(path, f"is not a saved {form}: {error}") from error
            return Font.from_data(value) if form == "font" else value, 1
        pixels, scale = open_image(data, path)
        self._pixels += pixels[..., 0].size
        if self._pixels > MAX_PIXELS:
            raise BadArgument(f"A map's finders may have {MAX_PIXELS:,} pixels in all. Split the map.")
        if form == "frame":
            return Frame(on_white(pixels), scale), scale
        return np.pad(pixels, [(0, 0), (0, 0), (0, 4 - pixels.shape[2])], constant_values=255), scale

    def saved_frame(self, name: str) -> tuple[bytes, tuple[int, int]]:
        """The file and size of one of the map's own frames, which is decoded only when it is used."""
        path, data = self._fetch(name, MAX_FILE_BYTES)
        self.note(Asset.encoded("frame", data), name)
        return data, image_size(data, path)

    def note(self, asset: Asset | None, name: str) -> None:
        if asset:
            self.names.setdefault(asset.digest, name)

    def _fetch(self, name: str, limit: int) -> tuple[Path, bytes]:
        if name not in self.read:
            path = self._inside(name)
            self.read[name] = path, read_bytes(path, limit=limit)
        return self.read[name]

    def _inside(self, name: str) -> Path:
        spelled = Path(name.replace("\\", "/"))
        outside = BadArgument(f"{name!r} leads out of the map's folder. Copy the file into {self.folder}.")
        if re.search(r"[\x00-\x1f]|[^/\\]{256}", name) or len(name) > 1000:
            raise BadArgument(f"{name[:60]!r} cannot be a file's name. Check the path.")
        if not spelled.is_absolute() and re.match(r"[A-Za-z]:|~[/\\]", name):
            raise outside
        try:
            path = self.folder
            for part in spelled.parts:
                path = spelled_on_disk(path, part)
            inside = path.resolve().is_relative_to(self.folder.resolve())
        except (OSError, RuntimeError) as error:
            raise BadArgument(f"{name!r} cannot be followed ({error}). Check the path.") from error
        if not inside:
            raise outside
        if not path.is_file():
            beside = [other.name for other in path.parent.glob(f"*{path.suffix}")]
            hint = suggest(path.name, beside) if beside else "Put it back, or remove this entry."
            raise BadArgument(f"The file {name!r} is missing. {hint}")
        return path
