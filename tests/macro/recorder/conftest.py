from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The recorder's time goes on only when a test says so, or a stall would be a person's long press."""
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("opnb.macro.recorder.recorder.time", clock)
    return clock
