"""Laying out the tutorials, the shipped maps and the manual in a user's folder."""

import shutil
import tempfile
from pathlib import Path

from opnb.core.errors import BadFile

QUICKSTART = Path("notebooks", "01-quickstart.ipynb")

_PACKAGE = Path(__file__).parents[1]
# A wheel carries its own copy; a checkout has them beside the package.
_SOURCE = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent


def lay_out(folder: Path) -> list[Path]:
    """Copy each notebook, bot and map that `folder` lacks, and return those. Nothing is ever replaced.

    The manual comes too, since the notebooks link to it, unless `folder` has a `docs` of its own.
    """
    maps = [path.parent for path in _SOURCE.glob("maps/*/map.yaml")]
    notebooks = [*_SOURCE.glob("notebooks/*.ipynb"), *_SOURCE.glob("notebooks/bots/*.*")]
    originals = sorted([*notebooks, *maps, _SOURCE / "docs"])
    copies = {folder / original.relative_to(_SOURCE): original for original in originals}
    added = [copy for copy in copies if not copy.exists() and not copy.is_symlink()]
    for copy in added:
        try:
            _copy_whole(copies[copy], copy)
        except OSError as error:
            raise BadFile(copy, f"cannot be written ({error.strerror}). Choose another folder.") from error
    return added


def _copy_whole(original: Path, copy: Path) -> None:
    """A copy cut short would count as the user's own next time, so it gets its name last."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=copy.parent, prefix=".") as scratch:
        draft = Path(scratch, copy.name)
        if original.is_dir():
            shutil.copytree(original, draft)
        else:
            shutil.copyfile(original, draft)
        draft.rename(copy)
