"""Packing a job, with its maps and macros, for a process that has never seen this one."""

import importlib
import io
import linecache
import marshal
import operator
import sys
import types
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import cloudpickle

from opnb.core import secrets
from opnb.core.errors import BadArgument, Error
from opnb.sweep.masked_pickle import ReducingPickler

_UNNAMED_MAP_BYTES = 64 * 2**20
_BOUND_TO_A_PROCESS = ("opnb.surfaces.surface.Surface", "opnb.macro.runtime.controller.Controller")


@dataclass(frozen=True, repr=False)
class JobPayload:
    """`files` are laid out in the worker's scratch folder. `sources` are cells and files, for tracebacks."""

    job: bytes
    folder: str
    path: list[str]
    sources: dict[str, list[str]]
    prompted: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)


def pack(job: object, cases: list[Any], *, local: bool) -> tuple[JobPayload, list[bytes]]:
    """A worker elsewhere is sent maps and modules as files. Only one on this machine is sent secrets."""
    packer = _Packer()
    packed_job = packer.dumps(_WithFinderClasses(job), "The job")
    packed = [packer.dumps(case, f"Case {number}") for number, case in enumerate(cases)]
    folder, path = str(Path.cwd()), [str(Path(entry).absolute()) for entry in sys.path]
    if local:
        for secret in packer.secrets:
            # A worker has nobody to ask. One that needs a missing secret says so itself.
            with suppress(secrets.SecretMissing):
                secret.reveal()
        return JobPayload(packed_job, folder, path, packer.sources, prompted=dict(secrets.prompted)), packed
    files = dict(_modules())
    files |= _maps(mentions=[packed_job, *packed, *files.values()])
    return JobPayload(packed_job, folder, path, packer.sources, files=files), packed


@dataclass
class _WithFinderClasses:
    """Unpickles as `job`, having defined the user's finder classes that a map opened by name may need."""

    job: object

    def __reduce__(self) -> tuple[Any, ...]:
        classes = []
        if "opnb.vision.finder" in sys.modules:
            from opnb.vision.map.folders import classes_in_maps

            classes = classes_in_maps()
        return operator.getitem, ((classes, self.job), 1)


class _Packer:
    def __init__(self) -> None:
        self.sources: dict[str, list[str]] = {}
        self.secrets: set[secrets.Secret] = set()
        self._importable: dict[str, bool] = {}

    def dumps(self, value: object, what: str) -> bytes:
        with ExitStack() as undo:
            try:
                ReducingPickler(buffer := io.BytesIO(), lambda thing: self._reduce(thing, undo)).dump(value)
            except Exception as error:
                advice = "" if isinstance(error, Error) else ". Make that object inside the job."
                raise BadArgument(f"{what} cannot be sent to a worker: {error}{advice}") from error
        return buffer.getvalue()

    def _reduce(self, thing: Any, undo: ExitStack) -> tuple[Any, ...] | None:
        if any(is_a(thing, name) for name in _BOUND_TO_A_PROCESS):
            raise BadArgument(
                f"it uses {thing!r}, which belongs to this process. Open a surface inside the job. "
                "For a Controller's map, take `game = bot.map` first, and use `game`."
            )
        if is_a(thing, "opnb.vision.map.store.Store"):
            return _scratch_store, (thing.folder.name,)
        if isinstance(thing, types.CodeType):
            # cloudpickle drops the file's name, which a traceback needs to show the line.
            self.sources[thing.co_filename] = linecache.getlines(thing.co_filename)
            return marshal.loads, (marshal.dumps(thing),)
        if isinstance(thing, secrets.Secret):
            self.secrets.add(thing)
        elif isinstance(thing, types.FunctionType | types.ModuleType | type):
            name = thing.__name__ if isinstance(thing, types.ModuleType) else thing.__module__
            if name not in self._importable:
                self._importable[name] = _is_importable(sys.modules.get(name))
            if not self._importable[name] and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        # cloudpickle refuses a module whose class has been swapped, as lazy_loader does to opnb itself.
        if isinstance(thing, types.ModuleType) and type(thing) is not types.ModuleType:
            return importlib.import_module, (thing.__name__,)
        return None


def is_a(thing: object, dotted: str) -> bool:
    """`isinstance`, without importing a class that nothing has used."""
    module, _, name = dotted.rpartition(".")
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def _scratch_store(name: str) -> object:
    from opnb.vision.map.folders import sweep_scratch
    from opnb.vision.map.store import Store

    return Store(Path(mkdtemp(dir=sweep_scratch("saves")), name), shared=False)


def _own_file(module: object) -> Path | None:
    """The source of a module that is the user's own, rather than Python's, opnb's or an installed one."""
    fields = vars(module) if isinstance(module, types.ModuleType) else {}
    file, top = Path(fields.get("__file__") or ""), fields.get("__name__", "").partition(".")[0]
    installed = top in sys.stdlib_module_names or {"site-packages", "dist-packages"} & set(file.parts)
    return None if installed or top in ("opnb", "__main__") or file.suffix != ".py" else file.resolve()


def _is_importable(module: types.ModuleType | None) -> bool:
    """Whether its name leads to it. One that is still being imported would start the sweep again."""
    if module is None or not (file := _own_file(module)):
        return True
    top = module.__name__.partition(".")[0]
    spec = next(filter(None, (finder.find_spec(top, None) for finder in sys.meta_path)), None)
    if spec is None or getattr(module.__spec__, "_initializing", False):
        return False
    places = spec.submodule_search_locations or [spec.origin or ""]
    return any(file.is_relative_to(Path(place).resolve()) for place in places)


def _modules() -> Iterator[tuple[str, bytes]]:
    for name, module in sys.modules.copy().items():
        if (file := _own_file(module)) and all(part.isidentifier() for part in name.split(".")):
            ending = "/__init__.py" if file.name == "__init__.py" else ".py"
            with suppress(OSError):
                yield f"modules/{name.replace('.', '/')}{ending}", file.read_bytes()


def _maps(mentions: list[bytes]) -> dict[str, bytes]:
    """The maps whose names the job mentions, and as many others as are small: a name can be computed."""
    from opnb.vision.map.folders import working_maps

    root, room, chosen = working_maps(), _UNNAMED_MAP_BYTES, []
    maps = {
        entry: [file for file in (entry, *entry.rglob("*")) if file.is_file()] for entry in root.glob("[!.]*")
    }
    sizes = {entry: sum(file.stat().st_size for file in files) for entry, files in maps.items()}
    for entry in sorted(maps, key=sizes.__getitem__):
        room -= sizes[entry]
        if room >= 0 or any(entry.stem.encode(errors="replace") in text for text in mentions):
            chosen += maps[entry]
    return {f"maps/{file.relative_to(root).as_posix()}": file.read_bytes() for file in chosen}
