"""The form steps on real toolkits, judged by each program's own values."""

import pytest

from tests.macro.forms.toolkits import Form, score

# By default each toolkit takes the steps for a few captions. Together they cover every kind of control.
QUICK = {
    "gtk": ("light", "Quantity", "Drink", "JPEG"),
    "qt": ("dark", "Password", "Size", "Coffee"),
    "tk": ("light", "Notes", "Region", "Print"),
    "bootstrap": ("dark", 'Country"', "Show grid", "Auto save"),
    "mdui": ("light", "Size", "Notes", "Gift wrap"),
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
