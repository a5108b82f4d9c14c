"""Reading and reviewing plans, which needs no browser."""

import json
import pickle
import re

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from opnb import BadFile, Macro, Plan
from opnb.macro import click
from opnb.plans import InvalidPlan
from opnb.plans.evidence import safe_name
from opnb.plans.schema import ACTIONS

PLAN = {
    "name": "Café",
    "startUrl": "https://shop.test/",
    "steps": [
        {"action": "fill", "selector": "#q", "value": "crème", "timeout": "1500"},
        {"action": "click", "selector": "#buy-now"},
        {"action": "goto", "url": "https://help.test/", "waitUntil": "load"},
    ],
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = (
        json.dumps(PLAN, indent=2, ensure_ascii=False)
        .replace("startUrl", "StartURL")
        .replace("click", "Click")
    )
    (tmp_path / "plan.json").write_bytes(f"\n{text}\n\n".replace("\n", "\r\n").encode(encoding))
    plan = Plan.load(tmp_path / "plan.json")
    assert plan == Plan(PLAN) == Plan(plan.to_data()) == pickle.loads(pickle.dumps(plan))
    assert (plan.name, plan.steps[0].value, plan.steps[0].timeout) == ("Café", "crème", 1500)


def test_zero_and_null_mean_the_default():
    steps = [{"action": "wait", "ms": 0}, {"action": "observeStable", "stableMs": "0", "selector": None}]
    wait, observe = Plan({"steps": steps}).steps
    assert (wait.ms, observe.stable_ms, observe.selector) == (1000, 1000, "")


def test_every_problem_is_named_with_its_place():
    steps = [
        {"action": "clik"},
        {"action": "click", "selecter": "a"},
        {"action": "fill", "selector": "a"},
        {"action": "wait", "ms": -1},
        {"action": "press", "key": "Entr"},
        {"action": "selectOption", "selector": "a", "value": {"lable": "x"}},
        {"action": "macro", "macro": "no-such-file.json"},
        "click",
    ]
    with pytest.raises(InvalidPlan) as caught:
        Plan({"steps": steps})
    problems = caught.value.problems
    assert [re.match(r"steps\[(\d)", problem)[1] for problem in problems] == list("01234567")
    assert "Did you mean 'click'" in problems[0]
    assert "Did you mean 'selector'" in problems[1]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"steps": [\n,]}', "line 2: is not valid JSON"),
        ("[]", "Give an object"),
        ("{}", "steps: Field required"),
        ('{"steps": [], "steps": []}', "appears twice"),
        ('{"steps": [], "allowLocal": true}', "not a field"),
        ('{"format": 2, "steps": []}', "Upgrade opnb"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, problem):
    (tmp_path / "plan.json").write_text(text)
    with pytest.raises(BadFile, match=problem):
        Plan.load(tmp_path / "plan.json")


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["secret", "index"]), inner),
    max_leaves=3,
)
FIELDS = st.sampled_from(["selector", "value", "key", "url", "ms", "viewport", "state", "macro", "contains"])


@given(st.sampled_from(list(ACTIONS)), st.dictionaries(FIELDS, JSON, max_size=2))
def test_any_step_is_refused_or_survives_a_round_trip(action, fields):
    try:
        plan = Plan({"steps": [{"action": action, **fields}]})
    except InvalidPlan:
        return
    assert Plan(plan.to_data()) == plan
    plan.dry_run()


@given(st.text())
def test_any_artifact_name_is_a_plain_file_name(name):
    safe = safe_name(name, "default")
    assert regex.fullmatch(r"(?!\.)[\p{L}\p{M}\p{N}._-]+", safe)
    assert len(safe.encode()) <= 120


def test_a_dry_run_shows_scope_and_risk_but_no_value():
    review = Plan(PLAN).dry_run()
    assert (review.ok, review.hosts) == (True, ["shop.test", "help.test"])
    assert list(review.to_pandas()["risk"]) == ["", "says 'buy'", ""]
    assert "crème" not in str(review.to_data()) + review._repr_html_()


@pytest.mark.parametrize(
    ("step", "refused"),
    [
        *[
            ({"action": "goto", "url": f"http://{host}/"}, True)
            for host in ("0.0.0.0", "a.localhost", "[fd00::1]")
        ],
        *[({"action": "goto", "url": url}, True) for url in ("file:///tmp/a", "next.html", "about:gpu")],
        ({"action": "goto", "url": "about:blank"}, False),
        ({"action": "fill", "selector": "#api_key", "value": "abcdefgh"}, True),
        ({"action": "fill", "selector": "#a", "value": "sk-" + "a" * 20}, True),
        ({"action": "fill", "selector": "#a", "value": "ghp_" + "a" * 20}, True),
        ({"action": "fill", "selector": "#seed", "value": "word " * 12}, True),
        ({"action": "fill", "selector": "#seed", "value": "sweet pea"}, False),
        ({"action": "fill", "selector": "#a", "value": "task-water-the-seedlings-every-day"}, False),
        ({"action": "macro", "macro": Macro(click("unmapped"))}, True),
    ],
)
def test_what_the_text_alone_refuses(step, refused):
    assert [error[:8] for error in Plan({"steps": [step]}).dry_run().errors] == ["steps[0]"] * refused
