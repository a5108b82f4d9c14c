"""A trace on disk: a zip of `trace.json`, `steps.jsonl` and a PNG for each frame."""

import io
import zipfile
import zlib
from pathlib import Path
from typing import IO, Protocol

from pydantic import BaseModel, TypeAdapter

from opnb.core.errors import BadFile
from opnb.core.events import StepEnded
from opnb.core.files import PathLike, as_path, write_atomically
from opnb.core.frame import Frame
from opnb.core.text import storable
from opnb.macro.trace.frame_store import MAX_FRAMES, FrameStore
from opnb.macro.trace.row_log import RowLog, storable_row

FORMAT = 1
_MAX_TEXT_BYTES = 4 * 2**20
_INDEX, _STEPS = "trace.json", "steps.jsonl"
# What zipfile, Pillow and pydantic raise for a damaged file.
DAMAGE = (OSError, ValueError, KeyError, EOFError, RuntimeError, SyntaxError, zipfile.BadZipFile, zlib.error)


class TraceContents(Protocol):
    """A Trace, for the modules that lie below it."""

    name: str
    private: bool
    rows: RowLog
    store: FrameStore


class _Format(BaseModel):
    format: int


class _Use(BaseModel):
    step: int
    after: bool
    failure: bool


class _Index(_Format):
    name: str
    private: bool
    frames: list[list[_Use]]
    """For `frames/N.png`, the steps that saw it."""


def save(trace: TraceContents, path: PathLike) -> Path:
    if as_path(path).exists() and as_path(path).stat().st_size:
        try:
            with zipfile.ZipFile(as_path(path)) as archive:
                _read_index(archive)
        except DAMAGE:
            raise BadFile(
                path, "was left alone, as it is not a trace that opnb can read. Choose another path."
            ) from None
    write_atomically(path, packed(trace))
    return as_path(path)


def packed(trace: TraceContents) -> bytes:
    adapter = TypeAdapter(StepEnded)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        uses = []
        for n, (keys, frame) in enumerate(trace.store):
            archive.writestr(f"frames/{n}.png", frame.to_png(), zipfile.ZIP_STORED)
            uses.append(
                [_Use(step=key[0], after=key[1], failure=trace.store.is_failure(key)) for key in keys]
            )
        with archive.open(_STEPS, "w", force_zip64=True) as lines:
            for row in trace.rows:
                lines.write(adapter.dump_json(storable_row(row)) + b"\n")
        index = _Index(format=FORMAT, name=storable(trace.name), private=trace.private, frames=uses)
        archive.writestr(_INDEX, index.model_dump_json())
    return buffer.getvalue()


def load_into(trace: TraceContents, path: PathLike) -> None:
    source = as_path(path)
    try:
        with source.open("rb") as file:
            unpack_into(trace, file)
    except DAMAGE as error:
        raise BadFile(path, f"cannot be read as a trace, which Trace.save writes: {error}") from error


def unpack_into(trace: TraceContents, file: IO[bytes]) -> None:
    adapter = TypeAdapter(StepEnded)
    with zipfile.ZipFile(file) as archive:
        index = _read_index(archive)
        trace.name, trace.private = index.name, index.private
        with archive.open(_STEPS) as lines:
            while line := lines.readline(_MAX_TEXT_BYTES):
                trace.rows.append(adapter.validate_json(line))
        for n, uses in enumerate(index.frames):
            with archive.open(f"frames/{n}.png") as png:
                frame = Frame.open(png)
            for use in uses:
                trace.store.add((use.step, use.after), frame, failure=use.failure)
    trace.store.release_frames()


def _read_index(archive: zipfile.ZipFile) -> _Index:
    with archive.open(_INDEX) as file:
        data = file.read(_MAX_TEXT_BYTES)
    if (version := _Format.model_validate_json(data).format) != FORMAT:
        raise ValueError(f"it has format {version}, and this opnb reads format {FORMAT}. Upgrade opnb.")
    index = _Index.model_validate_json(data)
    if len(index.frames) > MAX_FRAMES:
        raise ValueError(f"it has more than the limit of {MAX_FRAMES:,} frames.")
    return index
