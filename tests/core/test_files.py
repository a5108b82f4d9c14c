import errno
import os
import subprocess
import sys

import pytest

from opnb import BadFile
from opnb.core.files import read_bytes, write_atomically


def test_a_full_disk_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "map.yaml"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BadFile, match="No space left"):
        write_atomically(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_write_keeps_the_mode_and_follows_a_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert real.read_bytes() == b"new"
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "file").write_bytes(b"12345")
    assert read_bytes(tmp_path / "file", limit=5) == b"12345"
    with pytest.raises(BadFile, match="limit of 4"):
        read_bytes(tmp_path / "file", limit=4)


COUNTING = """\
from pathlib import Path
from opnb.core.files import locked, write_atomically

print(flush=True)
input()
for _ in range(60):
    with locked(Path()):
        write_atomically("count", b"%d" % (int(Path("count").read_bytes()) + 1))
"""


def test_processes_that_share_only_the_folder_take_turns_and_leave_nothing(tmp_path, tmp_path_factory):
    (tmp_path / "count").write_text("0")
    homes = [tmp_path_factory.mktemp("home") for _ in range(3)]
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", COUNTING],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(home), "HOME": str(home)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for home in homes
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        with writer:
            assert writer.wait() == 0
    assert (tmp_path / "count").read_text() == "180"
    assert [path.name for folder in (tmp_path, *homes) for path in folder.iterdir()] == ["count"]


def test_the_next_write_clears_up_after_a_killed_one(tmp_path):
    dying = "import os, opnb.core.files as f; os.fsync = lambda _: os._exit(9); f.write_atomically('a', b'1')"
    assert subprocess.run([sys.executable, "-c", dying], cwd=tmp_path, check=False).returncode == 9
    assert list(tmp_path.iterdir())
    write_atomically(tmp_path / "b", b"2")
    assert [path.name for path in tmp_path.iterdir()] == ["b"]
