"""The form steps on real toolkits, judged by each program's own values."""

import pytest

from tests.macro.forms.toolkits import Form, score

# By default each toolkit takes the steps for two captions.
QUICK = {
    "gtk": ("dark", "Quantity", "JPEG"),
    "qt": ("dark", "Password", "Size"),
    "tk": ("dark", "Notes", "Print"),
    "bootstrap": ("light", "Drink", "Quantity"),
    "mdui": ("dark", "Size", "Notes"),
}


@pytest.mark.parametrize("toolkit", QUICK)
def test_each_step_sets_its_own_control_and_no_other(toolkit, full):
    theme, *words = QUICK[toolkit]
    misses = []
    counts = score(
        toolkit,
        Form.seeded(0, toolkit, theme),
        0,
        lambda outcome, step, run, changes: misses.append(f"{outcome}: {step} {changes} {run.failure}"),
        lambda step: full or any(word in repr(step) for word in words),
    )
    assert not misses
    assert counts["right"] >= 2
