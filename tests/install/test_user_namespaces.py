"""A user who is not root, on a system that refuses user namespaces."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from opnb.install import packages
from opnb.surfaces import user_namespaces

# The limit belongs to the new namespace alone, in which the command runs as an ordinary user.
REFUSING = [
    *("unshare", "--user", "--map-user=1000", "--map-group=1000", "--keep-caps", "sh", "-ec"),
    'echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --inh-caps=-all --no-new-privs "$@"',
    "sh",
]
REPAIR = "echo user.max_user_namespaces=15000 | sudo tee"


def refused(*arguments, **variables):
    command = [*REFUSING, sys.executable, "-m", "opnb", *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_setup_fails_with_the_cause_and_the_repair():
    done = refused("setup")
    assert done.returncode == 1
    assert done.stderr.count("user.max_user_namespaces is 0") == done.stderr.count(REPAIR) == 2, done.stderr
    assert "OPNB_NO_CHROMIUM_SANDBOX=1" in done.stderr


def test_the_doctor_gives_the_repair_and_the_browser_can_be_told_to_go_without(full):
    def checks(**variables):
        found = json.loads(refused("doctor", "--json", **variables).stdout)["checks"]
        return {check["name"]: check for check in found}

    found = checks(OPNB_NO_CHROMIUM_SANDBOX="1")
    assert found["Browser"]["status"] == "ok"
    assert "without its own sandbox" in found["Browser"]["detail"]
    for check in [found["Sandbox"], *([checks()["Browser"]] if full else [])]:
        assert "user.max_user_namespaces is 0" in check["detail"]
        assert REPAIR in check["fix"]
        assert "apt-get" not in check["fix"]


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """The error on a system whose /proc holds these files."""

    def on(files, program="/usr/bin/bwrap"):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        return user_namespaces.refusal("It failed.", Path(program), "it")

    monkeypatch.setattr(user_namespaces, "_PROC", tmp_path)
    return on


UBUNTU = {"sys/kernel/apparmor_restrict_unprivileged_userns": 1, "sys/kernel/unprivileged_userns_clone": 1}


def test_on_ubuntu_it_is_an_apparmor_profile_for_that_program_alone(refusal):
    error = refusal(UBUNTU | {"self/status": "Seccomp:\t0"}, "/home/o'neil [*]/$(x)")
    assert "AppArmor" in error.cause
    printing, _, rest = error.repair.splitlines()[1].partition(" | ")
    assert subprocess.check_output(printing, shell=True, text=True) == (
        'abi <abi/4.0>, profile opnb-it "/home/o\'neil \\[\\*\\]/$(x)" flags=(unconfined) { userns, }\n'
    )
    assert shlex.split(rest)[-3:] == ["apparmor_parser", "-r", "/etc/apparmor.d/opnb-it"]


def test_in_a_container_it_is_the_containers_options_even_on_an_ubuntu_host(refusal):
    assert refusal({}) is None
    error = refusal(UBUNTU | {"self/status": "Name:\tpython\nSeccomp:\t2"})
    assert "--security-opt seccomp=" in error.repair
    assert "sudo" not in error.repair


def test_ubuntu_is_not_told_to_install_debians_chromium(monkeypatch):
    assert "apt-get" in packages.how_to_install(["xterm"])
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: {"ID": "pop", "ID_LIKE": "ubuntu debian"})
    assert "apt-get" not in packages.how_to_install(["chromium"])
