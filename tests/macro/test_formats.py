"""Macros as JSON and as Python."""

import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opnb
from opnb import Macro, Secret
from opnb import macro as m
from opnb.macro.model.conditions import Compare

labels = st.text(min_size=1, max_size=6)
seconds = st.floats(0, 1e6)
numbers = st.floats(allow_nan=False, allow_infinity=False)
points = st.tuples(st.integers(-50, 5000), st.integers(0, 5000))
boxes = st.tuples(st.integers(0, 99), st.integers(0, 99), st.integers(1, 99), st.integers(1, 99))
secrets = st.sampled_from(["pin", "farm.key"]).map(Secret)
params = st.builds(m.param, st.sampled_from(["n", "étape"]), st.none() | labels | numbers | points | secrets)
regions = st.none() | labels | boxes
phrases = labels.map("é{}".format)
comparisons = st.sampled_from([">=", ">", "==", "!=", "<=", "<"])


def calls(function, *arguments, **options):
    return st.builds(
        lambda a, o: function(*a, **o), st.tuples(*arguments), st.fixed_dictionaries({}, optional=options)
    )


def variadic(function, items, *leading, **options):
    return calls(
        lambda inner, *first, **o: function(*first, *inner, **o),
        st.lists(items, max_size=3),
        *leading,
        **options,
    )


conditions = st.recursive(
    st.one_of(
        calls(m.visible, labels | params, region=regions),
        calls(m.gone, labels, region=regions),
        calls(m.text, phrases, region=regions, new=st.booleans(), partial=st.booleans()),
        calls(m.changed, region=regions, fraction=st.floats(0, 1)),
        calls(m.stable, region=regions, seconds=seconds),
        st.builds(
            Compare.of,
            measure=st.sampled_from(["count", "gained"]),
            label=labels,
            region=regions,
            op=comparisons,
            value=numbers | params,
        ),
        st.builds(
            Compare.of, measure=st.just("number"), region=labels | boxes, op=comparisons, value=numbers
        ),
    ),
    lambda inner: inner.map(lambda c: ~c) | variadic(m.all_of, inner) | variadic(m.any_of, inner),
    max_leaves=4,
)
choice = {"nth": st.integers(0, 3), "near": labels | points, "region": regions, "offset": points}
choice["at"] = st.tuples(st.floats(-1, 2), st.floats(0, 1))
targets = st.one_of(
    labels,
    points,
    params,
    calls(m.target, labels | params, **choice),
    calls(m.target, labels, cell=labels | points),
)
checks = {"verify": conditions, "timeout": seconds | params}
keys = st.sampled_from(["a", "ctrl+shift+t", "'", '"', "\\", "Enter"])
plain_steps = st.one_of(
    calls(m.click, targets, button=st.just("right"), hold=seconds, tooltip=phrases | conditions, **checks),
    calls(m.click, labels, conditions, retries=st.integers(0, 3), within=seconds, keys=keys, **choice),
    calls(m.move, targets, **checks),
    calls(m.drag, targets, targets, duration=seconds, keys=keys, **checks),
    calls(m.scroll, targets, dx=numbers, dy=numbers, keys=keys, **checks),
    calls(m.type_text, st.text() | secrets | params, **checks),
    calls(m.answer, text=st.text() | secrets | params, **checks),
    calls(m.answer, accept=st.booleans()),
    calls(m.press, keys | params, **checks),
    calls(m.hold, keys, seconds, **checks),
    calls(m.wait, seconds | params),
    calls(m.wait, conditions, timeout=seconds, required=st.booleans()),
    calls(m.expect, conditions, timeout=seconds),
    calls(m.yield_to_planner, reason=st.text()),
)
steps = st.recursive(
    plain_steps,
    lambda inner: st.one_of(
        variadic(m.repeat, inner, times=st.integers(0, 9) | params, until=conditions, required=st.booleans()),
        variadic(m.when, inner, conditions, otherwise=st.lists(inner, max_size=2)),
        variadic(Macro, inner, name=st.text()),
    ),
    max_leaves=4,
)
watches = variadic(
    m.watch, steps, conditions, then=st.sampled_from(["continue", "stop", "yield"]), name=labels
)
macros = variadic(
    Macro,
    steps,
    name=st.text() | st.sampled_from(["click", "for", "opnb", "chop wood", "3d"]),
    watch=st.lists(watches, max_size=1),
    max_steps=st.integers(0, 99),
    specs=st.just([{"kind": "color", "label": "pear", "lo": [52, 0.5, 0.6], "hi": [68, 1, 1]}]),
)


@settings(max_examples=250)
@given(plain_steps.map(Macro) | macros)
def test_a_macro_survives_json_python_and_pickle(macro):
    assert Macro.from_json(macro.to_json()) == macro
    assert pickle.loads(pickle.dumps(macro)) == macro
    names = {}
    exec(macro.to_python(), names)
    [again] = [value for value in names.values() if isinstance(value, Macro)]
    assert again == macro
    assert hash(again) == hash(macro)


junk = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "click", "repeat", "text", "a"]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(
            st.sampled_from(["do", "is", "op", "steps", "target", "secret", "param", "kind"]), inner
        )
    ),
    max_leaves=5,
)


def _slots(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from _slots(value)


@settings(max_examples=80)
@given(macros, junk, st.randoms(use_true_random=True))
def test_damaged_json_gives_an_opnb_error_or_a_macro_that_round_trips(macro, damage, random):
    data = macro.to_data()
    container, key = random.choice(list(_slots(data)))
    container[key] = damage
    try:
        loaded = Macro.from_data(data)
    except opnb.BadArgument:
        return
    assert Macro.from_json(loaded.to_json()) == loaded


def test_python_is_laid_out_as_a_person_would():
    chop = Macro(
        m.repeat(m.click("tree"), m.wait(m.text("logs", new=True)), until=m.count("log") >= 12), name="chop"
    )
    assert chop.to_python() == (
        "import opnb\nfrom opnb.macro import click, count, repeat, text, wait\n\n"
        "chop = opnb.Macro(\n"
        '    repeat(click("tree"), wait(text("logs", new=True)), until=count("log") >= 12),\n'
        '    name="chop",\n)\n'
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_loads_however_an_editor_saved_it(tmp_path, encoding):
    macro = Macro(m.type_text("café 木"), name="é")
    path = macro.save(tmp_path / "ü" / "macro.json")
    path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n\r\n").encode(encoding))
    assert Macro.load(path) == macro


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ('{"format": 2, "steps": []}', "Upgrade opnb"),
        ('{"steps": [{"do": "clik"}]}', r"steps\[0\]: 'clik' is not a step. Did you mean 'click'"),
        (
            '{"steps": [{"do": "repeat", "steps": [{"do": "press", "key": "a"}]}]}',
            r"steps\[0\].steps\[0\].*'keys'",
        ),
        ('{"steps": [{"do": "wait", "condition": {"is": "seen"}}]}', r"steps\[0\].condition"),
        ('{"steps": [{"do": "click"}]}', r"steps\[0\].target: Field required"),
        ('{"steps": [], "steps": []}', "twice"),
        ('{"steps": [\n,]}', "line 2"),
        ("[]", "JSON object"),
        ("[" * 100_000, "32 deep"),
        ('{"steps":[' + '{"do":"repeat","steps":[' * 200 + "]}" * 201, "32 deep"),
        (json.dumps({"steps": [{"do": "sleep", "seconds": 1}] * 60_000}), "50,000 parts"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_refused_with_its_place_and_never_overwritten(tmp_path, content, problem):
    path = tmp_path / "macro.json"
    path.write_text(content)
    with pytest.raises(opnb.BadFile, match=problem):
        Macro.load(path)
    with pytest.raises(opnb.BadFile, match="left alone"):
        Macro().save(path)
    assert path.read_text() == content


def test_the_formats_own_words_are_read_in_any_case():
    step = {"do": " Click", "target": "Tree", "button": "RIGHT", "verify": {"is": "CHANGED"}}
    assert Macro.from_data({"format": "1", "steps": [step]}) == Macro(
        m.click("Tree", m.changed(), button="right")
    )
