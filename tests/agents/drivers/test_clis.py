"""The real CLIs. Their checks run in a pytest of their own, cut off from the network and this machine."""

import subprocess
import sys
from pathlib import Path

import pytest

from opnb.surfaces.browser.executable import find_chromium
from tests.support import agent_clis

CHECKS = Path(__file__).with_name("isolated_checks.py")


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("cli", ["claude", "codex", "gemini"])
def test_a_real_cli_against_a_mock_model(cli, full, tmp_path):
    agent_clis.install()
    selected = cli if full else f"{cli} and (grove or follow_up)"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", CHECKS, "-k", selected]
    command += [f"--basetemp={tmp_path / 'checks'}", "--tb=short"]
    isolated = agent_clis.isolated(command, tmp_path, OPNB_CHROMIUM=find_chromium())
    done = subprocess.run(isolated, capture_output=True, text=True, cwd=CHECKS.parents[3])
    assert done.returncode == 0, done.stdout + done.stderr
