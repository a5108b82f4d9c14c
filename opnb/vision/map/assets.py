"""The images and fonts that a map's YAML points to."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opnb.core.errors import BadArgument, BadFile, suggest
from opnb.core.files import read_bytes
from opnb.core.frame import Pixels, encode_png
from opnb.core.images import MAX_PIXELS, image_size, open_image
from opnb.vision.map.folders import file_stem, spelled_on_disk

if TYPE_CHECKING:
    from opnb.vision.text.font.font import Font

MAX_FILE_BYTES = 200_000_000
MAX_FONT_BYTES = 10_000_000


@dataclass(frozen=True)
class Asset:
    """A file that an entry needs. Two with the same content are equal, whatever they would be called."""

    digest: bytes
    name: str = field(compare=False)
    encode: Callable[[], bytes] = field(compare=False)

    @classmethod
    def sprite(cls, label: str, image: Pixels, scale: float) -> "Asset":
        digest = _digest(repr((image.shape, float(scale))).encode() + image.tobytes())
        return cls(digest, f"{file_stem(label)}.png", partial(encode_png, image, scale))

    @classmethod
    def frame(cls, name: str, encoded: bytes) -> "Asset":
        return cls(_digest(encoded), f"frames/{file_stem(name)}.png", partial(bytes, encoded))

    @classmethod
    def font(cls, label: str, font: "Font") -> "Asset":
        encoded = json.dumps(font.to_data(), indent=1, ensure_ascii=False).encode() + b"\n"
        return cls(_digest(encoded), f"{file_stem(label)}.font.json", partial(bytes, encoded))


class Files:
    """Reads the files of one map, and remembers what each held. Errors get their line from the caller."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names: dict[bytes, str] = {}
        """How the YAML spells the file that holds each asset."""
        self.read: dict[str, tuple[Path, bytes]] = {}
        """Each file's path and content, by the YAML's spelling."""
        self._pixels = 0

    def picture(self, name: str) -> tuple[Pixels, float | None]:
        """An image as RGB or RGBA, and the scale that it remembers, if any."""
        path, data = self._fetch(name, MAX_FILE_BYTES)
        pixels, scale = open_image(data, path)
        self._pixels += pixels.shape[0] * pixels.shape[1]
        if self._pixels > MAX_PIXELS:
            raise BadArgument(f"A map's sprites may have {MAX_PIXELS:,} pixels in all. Split the map.")
        return pixels, scale if scale != 1 else None

    def frame(self, name: str) -> tuple[bytes, tuple[int, int]]:
        """A frame's file and size. The file is checked without being decoded."""
        path, data = self._fetch(name, MAX_FILE_BYTES)
        self.note(Asset.frame(name, data), name)
        return data, image_size(data, path)

    def font(self, name: str) -> "Font":
        from opnb.vision.text.font.font import Font

        path, data = self._fetch(name, MAX_FONT_BYTES)
        try:
            values: Any = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise BadFile(path, f"is not a saved font: {error}") from error
        font = Font.from_data(values)
        self.note(Asset.font(name, font), name)
        return font

    def note(self, asset: Asset, name: str) -> None:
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


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
