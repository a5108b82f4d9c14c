import pytest

from opnb import Browser, Controller
from opnb.tasks import surfaces as task_surfaces
from tests.support.data_folder import data  # noqa: F401
from tests.support.painted import PaintedSurface
from tests.support.site import Site


@pytest.fixture
def bot():
    with PaintedSurface() as surface:
        yield Controller(surface)


@pytest.fixture
def opened(monkeypatch):
    """Tasks open painted surfaces in place of Chromium, and this lists them."""
    surfaces = []

    def open_surface(task, kind, undo):
        surfaces.append(surface := undo.enter_context(PaintedSurface()))
        return surface

    monkeypatch.setattr(task_surfaces, "open_surface", open_surface)
    return surfaces


@pytest.fixture(scope="module")
def site():
    site = Site()
    yield site
    site.close()


@pytest.fixture(scope="module")
def browser():
    with Browser(size=(1300, 730)) as browser:
        yield browser
