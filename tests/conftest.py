import atexit
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from opnb.core.stop import panic

settings.register_profile(
    "opnb", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("opnb")

# No test, nor any kernel that one starts, may find the agent CLIs, logins or model keys of this machine.
_MODEL_SETTING = re.compile(r"(ANTHROPIC|CLAUDE|CODEX|GEMINI|GOOGLE|OLLAMA|OPENAI|OPNB_LOCAL).*|.*_API_KEY")
for _name in list(filter(_MODEL_SETTING.fullmatch, os.environ)):
    del os.environ[_name]
os.environ["OPNB_AGENT_PATH"] = os.devnull

# Nor may they touch the user's own history and tasks.
os.environ["OPNB_DATA"] = tempfile.mkdtemp(prefix="opnb-data-")
atexit.register(shutil.rmtree, os.environ["OPNB_DATA"], ignore_errors=True)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run each long check whole, not a slice of it")


@pytest.fixture(scope="session")
def full(request):
    """Whether long checks run whole."""
    return request.config.getoption("--full")


@pytest.fixture(scope="session")
def samples():
    """The folder of real game frames, which are third-party art and so are not in this repository."""
    if not os.environ.get("OPNB_SAMPLES"):
        pytest.skip("OPNB_SAMPLES is not set")
    folder = Path(os.environ["OPNB_SAMPLES"]).resolve()
    assert folder.is_dir(), f"OPNB_SAMPLES names {folder}, which is not a folder"
    return folder


@pytest.fixture(autouse=True)
def _no_panic_left_behind():
    yield
    panic.clear()
