import os

import pytest

from opnb import NotInstalled
from opnb.install.packages import _MANAGERS, install_programs


@pytest.fixture
def only_on_path(tmp_path, monkeypatch):
    """Leaves one program on PATH, which notes its arguments and exits with `status`."""

    def make(name, status=0):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" >> "{tmp_path}/calls"\nexit {status}\n')
        (tmp_path / name).chmod(0o755)
        return tmp_path / "calls"

    monkeypatch.setenv("PATH", str(tmp_path))
    return make


def test_a_user_installs_through_sudo_and_sees_the_command(only_on_path, monkeypatch, capsys):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    only_on_path("dnf")
    calls = only_on_path("sudo")
    install_programs(["bwrap", "openbox"])
    assert calls.read_text() == "dnf install -y bubblewrap openbox\n"
    assert "$ sudo dnf install -y bubblewrap openbox" in capsys.readouterr().out


def test_a_failed_install_gives_the_command_to_run(only_on_path):
    only_on_path("brew", status=1)
    with pytest.raises(NotInstalled, match="brew install tesseract"):
        install_programs(["tesseract"])


def test_with_no_package_manager_it_names_the_program(only_on_path):
    with pytest.raises(NotInstalled, match="Install tesseract"):
        install_programs(["tesseract"])


def test_a_language_is_supplied_by_its_own_package():
    (*_, command) = _MANAGERS["apt-get"].commands(["tesseract", "tesseract:chi_sim_vert"])
    assert command[-3:] == ["tesseract-ocr", "tesseract-ocr-eng", "tesseract-ocr-chi-sim-vert"]
