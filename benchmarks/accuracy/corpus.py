"""The pictures that are scored. Each is captured once, and kept with its truth outside the repository."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from opnb import Frame

CACHE = Path(os.environ.get("OPNB_ACCURACY_CACHE") or platformdirs.user_cache_path("opnb") / "accuracy")


@dataclass
class Page:
    """A picture of `source`, a typeface or a program. Each item of truth is a box and what is in it."""

    source: str
    variant: str
    captions: list[tuple[list[float], str]] = field(default_factory=list)
    numbers: list[tuple[list[float], str, float]] = field(default_factory=list)
    tables: list[tuple[list[float], list[list[str]]]] = field(default_factory=list)

    @property
    def picture(self) -> Path:
        return CACHE / "pages" / self.source / f"{self.variant}.png"

    def frame(self) -> Frame:
        return Frame.open(self.picture)

    def save(self, png: bytes) -> None:
        self.picture.parent.mkdir(parents=True, exist_ok=True)
        self.picture.write_bytes(png)
        self.picture.with_suffix(".json").write_text(json.dumps(asdict(self)))


def pages_of(source: str) -> Iterator[Page]:
    for path in sorted((CACHE / "pages" / source).glob("*.json")):
        yield Page(**json.loads(path.read_text()))


def is_captured(source: str, variants: int) -> bool:
    return len(list(pages_of(source))) >= variants


def zoomed(box: Any, zoom: float) -> list[float]:
    return [round(side * zoom) for side in box]
