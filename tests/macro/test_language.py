"""Building macros: mistakes are refused where they are written, with the way to put them right."""

import pytest

import opnb
from opnb import Macro, Secret
from opnb.macro import (
    changed,
    click,
    count,
    drag,
    gone,
    hold,
    param,
    press,
    repeat,
    target,
    text,
    type_text,
    visible,
    wait,
    when,
)
from opnb.macro.model.nodes import MAX_DEPTH


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [
        (lambda: bool(visible("a")), "bot.sees"),
        (lambda: visible("a") and gone("b"), "Use &"),
        (lambda: not visible("a"), "~"),
        (lambda: count("a") >= 12 & visible("b"), "brackets"),
        (lambda: visible("b") & count("a") >= 12, "brackets"),
        (lambda: count("a") | visible("b"), "brackets"),
        (lambda: 1 <= count("a") <= 3, "neither true nor false"),
        (lambda: bool(count("a")), "has no value"),
        (lambda: count("a") > count("b"), "valid number"),
        (lambda: wait(count("a")), "Compare it with a number"),
        (lambda: wait("tree"), r"visible\('tree'\)"),
        (lambda: wait(True), "Expected a condition"),
        (lambda: wait(-1), "greater than or equal to 0"),
        (lambda: wait(float("nan")), "finite"),
        (lambda: Macro(visible("a")), r"Use wait\("),
        (lambda: Macro([click("a")]), "Unpack"),
        (lambda: repeat(click("a"), 3), r"steps\[1\]"),
        (lambda: click("a", verfy=changed()), "Did you mean 'verify'"),
        (lambda: press("a", timout=1), "Did you mean 'timeout'"),
        (lambda: click(10, 20), "a point"),
        (lambda: click((1, 2), nth=1), "only go with a label"),
        (lambda: click("a", nth=-1), "nth"),
        (lambda: click("a", button="rigth"), "'right'"),
        (lambda: click("a", retries=2), "need verify"),
        (lambda: click("a", cell="e4", nth=1), "one place"),
        (lambda: press("entr"), "Did you mean 'enter'"),
        (lambda: type_text([5]), "a date or a Secret"),
        (lambda: text(" "), "phrase"),
        (lambda: changed((0, 0, 0, 5)), "empty"),
        (lambda: Macro(Macro(max_steps=3)), "outermost"),
    ],
)
def test_a_mistake_is_refused_with_a_hint(mistake, hint):
    with pytest.raises(opnb.BadArgument, match=hint):
        mistake()


@pytest.mark.parametrize(
    "source",
    [
        'click("tree", nth=1, near=(3, 4), verify=changed())',
        'drag(target("board", cell="e2"), (5, 6), duration=1)',
        'hold("w", 0.5)',
        'when((count("log") >= 12) & ~(visible("a") | gone("b")), wait(2), otherwise=[press("esc")])',
        'wait(number("health") < 10, timeout=3)',
        'type_text(opnb.Secret("pin"))',
    ],
)
def test_a_step_shows_as_the_python_that_made_it(source):
    assert repr(eval(source, {"opnb": opnb, **vars(opnb.macro)})) == source


def test_parameters_are_filled_by_calling_and_pass_up_through_nested_macros():
    chop = Macro(repeat(click(param("what", "tree")), times=param("swings")), name="chop")
    both = Macro(chop(what="oak", swings=2), chop(swings=param("rest")))
    assert both.params == {"what": "tree", "rest": None}
    assert both.filled({"rest": "3"}) == Macro(
        Macro(repeat(click("oak"), times=2), name="chop"), Macro(repeat(click("tree"), times=3), name="chop")
    )
    with pytest.raises(opnb.BadArgument, match="needs a value for rest"):
        both.filled({})
    with pytest.raises(opnb.BadArgument, match="Did you mean 'swings'"):
        chop(swing=1)
    with pytest.raises(opnb.BadArgument, match=r"steps\[0\].times"):
        chop(swings=-1)


def test_a_parameter_can_be_a_point_a_secret_or_a_threshold():
    login = Macro(click(param("field")), type_text(param("password")), wait(count("a") >= param("n")))
    assert login(field=(3, 4), password=Secret("pin"), n=2) == Macro(
        click((3, 4)), type_text(Secret("pin")), wait(count("a") >= 2)
    )


def test_nesting_past_the_limit_is_refused():
    step = click("a")
    for _ in range(MAX_DEPTH - 1):
        step = repeat(step)
    with pytest.raises(opnb.BadArgument, match="32 deep"):
        repeat(step)


def test_a_macro_that_doubles_itself_is_refused_before_it_is_huge():
    def double(macro, times):
        return double(Macro(macro, macro), times - 1) if times else macro

    with pytest.raises(opnb.BadArgument, match="50,000 parts"):
        double(Macro(click("a")), 30)


def test_a_long_chain_of_conditions_is_one_level():
    chain = visible("0")
    for n in range(1, 100):
        chain &= visible(str(n))
    assert chain.depth == 2


def test_a_macro_shows_as_a_list_in_which_text_stays_text():
    macro = Macro(when(text("<b>hi"), drag(target("a", nth=1), "b"), otherwise=hold("w", 1)), name="<script>")
    page = macro._repr_html_()
    assert "<script>" not in page
    assert "&lt;b&gt;hi" in page
    assert page.count("<li>") == 3
    assert repr(macro) == "<Macro '<script>' 3 steps>"
