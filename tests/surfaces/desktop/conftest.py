import pytest

import opnb
from tests.support.desk import Desk, consented
from tests.support.witness import NativeWitness


@pytest.fixture
def desk(monkeypatch):
    with Desk(monkeypatch) as desk:
        yield desk


@pytest.fixture
def witness(desk, tmp_path):
    witness = NativeWitness(tmp_path, "400x300+150+120")
    witness.window = desk.show(witness)
    return witness


@pytest.fixture
def desktop(desk):
    with consented(opnb.Desktop()) as desktop:
        yield desktop
