"""Every target is the test's own, and each is first shown to be open from outside the sandbox."""

import errno
import os
import socket
import subprocess
from pathlib import Path

import pytest

import opnb
from opnb.surfaces.sandbox import bwrap_args, landlock
from opnb.surfaces.x11 import Xvfb

PROBE = ["perl", "-e", Path(__file__).with_name("probe.pl").read_text()]


def reached(targets, sandbox=None):
    command = [*PROBE, *targets.values()]
    if sandbox:
        program = sandbox.launch(command)
        assert program.wait(60) == 0, program.stderr
        answers = program.stdout
    else:
        answers = subprocess.check_output(command, text=True)
    return {name for name, answer in zip(targets, answers.split(), strict=True) if answer == "open"}


def private_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("private\n")
    path.chmod(0o600)
    return f"file={path}"


@pytest.fixture
def targets(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OPNB_TEST_TOKEN", "private")
    with socket.create_server(("127.0.0.1", 0)) as server, Xvfb((64, 64)) as other:
        for name, value in other.environment.items():
            monkeypatch.setenv(name, value)
        found = {
            "a file at home": private_file(Path.home() / "diary.txt"),
            "a file elsewhere": private_file(tmp_path / "elsewhere" / "key"),
            "a variable": "variable=OPNB_TEST_TOKEN",
            "this process": f"process={os.getpid()}",
            "a loopback server": f"port={server.getsockname()[1]}",
            "the other display": f"socket={other.socket}",
            "its abstract socket": f"abstract={other.socket}",
            "its cookie": f"file={other.authority}",
        }
        assert reached(found) == set(found)
        yield found


def test_nothing_of_the_user_is_reached_by_default(targets):
    with opnb.Sandbox("xterm") as sandbox:
        assert reached(targets, sandbox) == set()
        environments = sandbox.launch(["sh", "-c", "cat /proc/[0-9]*/environ"])
        environments.wait(60)
        assert "DISPLAY" in environments.stdout
        assert "OPNB_TEST_TOKEN" not in environments.stdout


def test_the_network_opens_the_network_and_no_display(targets, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as over_tcp:
        port = over_tcp.getsockname()[1]
        monkeypatch.setattr(landlock, "_X_PORT", port - 10)
        targets["display 10 over TCP"] = f"port={port}"
        with opnb.Sandbox("xterm", network=True) as sandbox:
            assert sandbox.window("xterm")
            assert reached(targets, sandbox) == {"a loopback server"}
        assert reached(targets) == set(targets)


def test_a_shared_folder_opens_that_folder_alone(targets, tmp_path):
    shared, link = tmp_path / "home" / "Téléchargements & co", tmp_path / "link"
    targets["shared"] = private_file(shared / "in.txt")
    targets["answer"] = f"write={shared / 'out.txt'}"
    targets["by its link"] = f"file={link / 'in.txt'}"
    link.symlink_to(shared)
    (shared / "way out").symlink_to(Path.home() / "diary.txt")
    targets["a link that leads out"] = f"file={shared / 'way out'}"
    with opnb.Sandbox("xterm", share=["~/Téléchargements & co", link]) as sandbox:
        assert reached(targets, sandbox) == {"shared", "answer", "by its link"}
    assert (shared / "out.txt").stat().st_uid == os.getuid()


def test_system_folders_are_read_only_and_hide_what_is_private_to_root(tmp_path, monkeypatch):
    system = tmp_path / "system"
    targets = {"private": private_file(system / "key"), "public": private_file(system / "readme")}
    targets["in a private folder"] = private_file(system / "keys" / "key")
    targets["writing"] = f"write={system / 'new'}"
    for path, mode in [(system, 0o755), (system / "readme", 0o644), (system / "keys" / "key", 0o644)]:
        path.chmod(mode)
    (system / "keys").chmod(0o700)
    # /tmp is mounted afresh over the system paths, so the folder is given another place.
    mounts = bwrap_args._hidden([system])
    usual = bwrap_args.arguments
    added = [str(word) for option in [("--ro-bind", system, system), *mounts] for word in option]
    monkeypatch.setattr(bwrap_args, "arguments", lambda *given: [*usual(*given), *added])
    with opnb.Sandbox("xterm") as sandbox:
        assert reached(targets, sandbox) == {"public"}


def test_one_sandbox_cannot_reach_another():
    with opnb.Sandbox("xterm") as first, opnb.Sandbox("xterm") as second:
        first.launch(["sh", "-c", "echo a > ~/note; echo a > /tmp/note"]).wait(60)
        first.clipboard = "private"
        notes = {"home": f"file={bwrap_args.HOME}/note", "tmp": "file=/tmp/note"}
        assert reached(notes, first) == set(notes)
        display = f"/tmp/.X11-unix/X{first.environment['DISPLAY'][1:]}"
        assert (
            reached({**notes, "display": f"socket={display}", "abstract": f"abstract={display}"}, second)
            == set()
        )
        assert second.clipboard == ""


def test_it_refuses_to_run_without_isolation(tmp_path, monkeypatch):
    fake = tmp_path / "bwrap"
    fake.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(opnb.SurfaceError, match=r"(?s)could not be isolated.*No permissions"):
        opnb.Sandbox(["touch", tmp_path / "ran"], share=[tmp_path])
    assert not (tmp_path / "ran").exists()


def test_it_refuses_the_network_on_a_kernel_that_cannot_close_the_displays(monkeypatch):
    def old_kernel():
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(landlock, "_confine_thread", old_kernel)
    with pytest.raises(opnb.SurfaceError, match=r"Linux 6\.12"):
        opnb.Sandbox("xterm", network=True)


def test_folders_that_hold_other_sandboxes_are_not_shared(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    with pytest.raises(opnb.BadArgument, match="narrower"):
        bwrap_args.shared_folders([tmp_path])
    with pytest.raises(opnb.BadArgument, match="is not one"):
        bwrap_args.shared_folders(tmp_path / "missing")
