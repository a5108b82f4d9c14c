import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from opnb.core import secrets
from opnb.core.stop import panic
from tests.support.isolation import isolate
from tests.support.long import is_long
from tests.support.portable import holds_portable_tests, is_portable
from tests.support.ports import reserved_port
from tests.support.quick import is_quick

settings.register_profile(
    "opnb", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("opnb")
isolate()
# A shell starts a background job with SIGINT ignored, and the tests of interrupts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run each long check whole, not a slice of it")
    parser.addoption("--quick", action="store_true", help="run only the quick tests that need no browser")


def pytest_ignore_collect(collection_path):
    return (sys.platform != "linux" and not holds_portable_tests(collection_path)) or None


def pytest_collection_modifyitems(config, items):
    choices = (
        (config.getoption("--quick"), is_quick),
        (not config.getoption("--full"), lambda item: not is_long(item)),
        (sys.platform != "linux", is_portable),
    )
    for applies, keep in choices:
        if applies:
            config.hook.pytest_deselected(items=[item for item in items if not keep(item)])
            items[:] = filter(keep, items)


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


@pytest.fixture
def port():
    with reserved_port() as port:
        yield port


@pytest.fixture(autouse=True)
def _no_panic_left_behind():
    yield
    panic.clear()


@pytest.fixture(autouse=True, scope="module")
def _no_secret_left_behind():
    """A secret is masked for as long as Python runs, and workers take the files in no fixed order."""
    yield
    secrets._revealed.clear()
    secrets.prompted.clear()
