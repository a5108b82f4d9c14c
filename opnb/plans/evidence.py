"""The output folder: artifacts under safe names, and the Playwright trace."""

import re
from pathlib import Path

from opnb.core.errors import BadFile
from opnb.core.files import PathLike, as_path, write_atomically

REPORT, PAGE, TRACE, FINAL = "session-report.json", "session-report.html", "trace.zip", "final.png"
_LONGEST_NAME = 120


def safe_name(name: str, default: str) -> str:
    dashed = re.sub(r'[/\\\s?%*:|"<>]+', "-", name)
    safe = re.sub(r"[^A-Za-z0-9._-]", "", dashed).lstrip(".")[:_LONGEST_NAME] or default
    return f"step-{safe}" if safe.lower() in (REPORT, PAGE, TRACE) else safe


class Evidence:
    def __init__(self, folder: PathLike) -> None:
        self.folder = as_path(folder).resolve()
        self.artifacts: dict[Path, None] = {}
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            # A run that is killed must not leave an earlier run's verdict in its place.
            for name in REPORT, PAGE:
                (self.folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise BadFile(folder, f"cannot hold the evidence ({error.strerror}). Choose another.") from error

    def path(self, name: str) -> Path:
        """A link of that name would lead out of the folder, so it goes."""
        path = self.folder / name
        if path.is_symlink():
            path.unlink()
        return path

    def save(self, name: str, content: bytes) -> str:
        path = self.path(name)
        write_atomically(path, content)
        self.artifacts[path] = None
        return str(path)

    def unused(self, name: str) -> str:
        """A name that no step of this run has taken."""
        while self.folder / name in self.artifacts:
            name = f"_{name}"
        return name
