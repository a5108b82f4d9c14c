"""Where maps live, and how a name or path leads to one."""

import hashlib
import os
import re
from pathlib import Path

from opnb.core.errors import BadArgument, BadFile, suggest
from opnb.core.files import SWEEP_SCRATCH, WINDOWS_DEVICE, PathLike, as_path
from opnb.core.text import composed
from opnb.vision.finder import Finder, finder_class, finder_classes

MAP_FILE = "map.yaml"
SUFFIXES = (".yaml", ".yml", ".json")

_PACKAGE = Path(__file__).resolve().parents[2]
# People spell it in other ways too, and Notepad adds an ending of its own.
_MAP_FILE_NAME = re.compile(r"map\.ya?ml(\.txt)?", re.IGNORECASE)


def working_maps() -> Path:
    """The nearest `maps` folder at or above the working folder, or else where a new one would go."""
    if (brought := sweep_scratch("maps")) and brought.is_dir():
        return brought
    here = Path.cwd()
    return next((up / "maps" for up in (here, *here.parents) if (up / "maps").is_dir()), here / "maps")


def classes_in_maps() -> list[type[Finder]]:
    """The user's own finder classes whose kinds are named in the maps of the working folder."""
    kinds = {cls.kind for cls in finder_classes if not cls.__module__.startswith("opnb.")}
    files = [path for path in working_maps().glob("*/*") if kinds and _MAP_FILE_NAME.fullmatch(path.name)]
    text = b"".join(path.read_bytes() for path in files)
    return [cls for kind in kinds if kind.encode() in text and (cls := finder_class(kind))]


def sweep_scratch(part: str) -> Path | None:
    """In a sweep's worker: the folder of the "maps" that came with the job, or the one for "saves"."""
    return Path(scratch, part) if (scratch := os.environ.get(SWEEP_SCRATCH)) else None


def packaged_maps() -> Path:
    """A wheel carries the shipped maps inside the package; in a checkout they lie beside it."""
    inside = _PACKAGE / "shipped" / "maps"
    return inside if inside.is_dir() else _PACKAGE.parent / "maps"


def map_file(folder: Path) -> Path:
    """The folder's map.yaml, however that name is spelled there. It need not exist."""
    if os.path.lexists(folder / MAP_FILE):
        return folder / MAP_FILE
    found = sorted(path for path in folder.glob("[Mm]*") if _MAP_FILE_NAME.fullmatch(path.name))
    if len(found) > 1:
        raise _two_maps(*found[:2])
    return found[0] if found else folder / MAP_FILE


def is_name(source: PathLike) -> bool:
    return isinstance(source, str) and not re.search(r"[/\\]|^\.\.?$", source) and not _is_file_name(source)


def locate(source: PathLike) -> tuple[Path | None, Path]:
    """The file of the map that `source` names, if there is one, and the folder that its saves go to."""
    found, folder = _locate(source)
    if saves := sweep_scratch("saves"):
        folder = saves / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16] / folder.name
        return _existing(map_file(folder)) or found, folder
    return found, folder


def _locate(source: PathLike) -> tuple[Path | None, Path]:
    if not isinstance(source, str | os.PathLike):
        raise BadArgument(f"A map is opened by its name or path, not by {source!r}.")
    if is_name(source):
        return _locate_name(composed(str(source)))
    path = as_path(source).absolute()
    if path.is_dir() or not _is_file_name(path.name):
        return _existing(map_file(path)), path
    if not _MAP_FILE_NAME.fullmatch(path.name):
        return _existing(path), working_maps() / path.stem
    own = map_file(path.parent)
    if path.exists() and own.exists() and not path.samefile(own):
        raise _two_maps(own, path)
    return _existing(own), path.parent


def missing(source: PathLike) -> BadFile:
    if not is_name(source):
        return BadFile(source, f"is not a map. Give a folder that holds {MAP_FILE}, or an Operator map file.")
    roots = [root for root in (working_maps(), packaged_maps()) if root.is_dir()]
    known = [
        path.parent.name for root in roots for path in root.glob("*/*") if _MAP_FILE_NAME.fullmatch(path.name)
    ]
    return BadFile(working_maps() / source, f"There is no map of this name. {suggest(source, known)}")


def file_stem(label: str) -> str:
    """A file name for a label that is safe on every platform."""
    stem = re.sub(r"[^\w-]+", "_", label).strip("_-")[:48] or "image"
    return f"{stem}_" if WINDOWS_DEVICE.match(stem) else stem


def spelled_on_disk(folder: Path, name: str) -> Path:
    """The child of `folder` that Windows or macOS would open by this name, so that Linux opens it too."""
    if not os.path.lexists(folder / name) and folder.is_dir():
        alike = [path for path in folder.iterdir() if folded(path.name) == folded(name)]
        if len(alike) == 1:
            return alike[0]
    return folder / name


def folded(name: str) -> str:
    return composed(name).casefold()


def _locate_name(name: str) -> tuple[Path | None, Path]:
    if not re.fullmatch(r'[^\x00-\x1f<>:"|?*]{0,99}[^\x00-\x20<>:"|?*.]', name):
        raise BadArgument(f"{name!r} cannot be a folder's name. Name the map with letters, digits and '-'.")
    home = spelled_on_disk(working_maps(), name)
    for root in (home.parent, packaged_maps()):
        files = (spelled_on_disk(root, name + end) for end in SUFFIXES)
        candidates = [map_file(spelled_on_disk(root, name)), *files]
        if found := next(filter(_existing, candidates), None):
            return found, home
    beside = map_file(Path.cwd() / name)
    return (beside, beside.parent) if beside.is_file() else (None, home)


def _two_maps(one: Path, other: Path) -> BadFile:
    return BadFile(one.parent, f"holds both {one.name} and {other.name}. A map has one file: move the other.")


def _is_file_name(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) or bool(_MAP_FILE_NAME.fullmatch(name))


def _existing(path: Path) -> Path | None:
    return path if os.path.lexists(path) else None
