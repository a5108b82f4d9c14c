from contextlib import closing

import pytest

from tests.support.site import Site


@pytest.fixture(scope="package")
def site():
    with closing(Site()) as site:
        yield site
