"""Captions, finders and matches as targets, with real OCR on a page that records its clicks."""

import pytest

import opnb
from opnb import Macro, MacroFailed
from opnb.macro import click, count, drag, gone, number, param, target, text, visible, when
from tests.support.lettering import Canvas
from tests.support.site import Site
from tests.support.tabletop import COLORS

PAGE = """<style>body { font: 16px DejaVu Sans } td, th { padding: 9px 30px }</style>
<body onclick="clicks.push(event.target.id)"><script>clicks = []</script>
<p><span id=save-as>Save as copy</span></p><p><span id=save>Save</span></p><table>
<tr><th>Name<th>Draft<th>Final
<tr><td>Alice<td><span id=alice-draft>Edit</span><td><span id=alice-final>Edit</span>
<tr><td>Bob<td><span id=bob-draft>Edit</span><td><span id=bob-final>Edit</span></table><p>Total 1051"""
RED = opnb.Color(COLORS["apple"], COLORS["apple"])


@pytest.fixture(scope="module")
def browser():
    site = Site()
    with opnb.Browser(site.page(PAGE), size=(520, 300)) as browser:
        yield browser
    site.close()


@pytest.fixture
def page(browser, monkeypatch):
    monkeypatch.setattr("opnb.macro.runtime.targeting.DOUBT_SECONDS", 0)
    browser.evaluate("clicks = []")
    return opnb.Controller(browser)


@pytest.mark.parametrize(
    ("step", "clicked"),
    [
        (click(text("Save")), "save"),
        (click(text("copy")), "save-as"),
        (click(opnb.Text("Save")), "save"),
        (click(text("Edit"), right_of=text("Bob")), "bob-draft"),
        (click(text("Edit"), right_of=text("Bob"), nth=1), "bob-final"),
        (click(text("Edit"), below=text("Final")), "alice-final"),
        (click(text("Edit"), right_of=text("Bob"), below=text("Final")), "bob-final"),
        (click(text("Edit"), near=text("Bob")), "bob-draft"),
        (click(text("Edit"), nth=0), "alice-draft"),
        (click(text("Edit"), nth=2), "bob-draft"),
    ],
    ids=repr,
)
def test_a_caption_is_clicked(page, browser, step, clicked):
    page.run(step)
    assert browser.evaluate("clicks") == [clicked]


def test_left_of_and_above_a_match(page, browser):
    last = max(page.find(text("Edit")), key=lambda match: sum(match.center))
    page.run(Macro(click(text("Edit"), left_of=last), click(text("Edit"), above=last), click(last)))
    page.click(text("Edit", last.box.pad(8)))
    assert browser.evaluate("clicks") == ["bob-draft", "alice-final", "bob-final", "bob-final"]


@pytest.mark.parametrize("step", [click(text("Edit")), click(text("Bob"), left_of=text("Edit"))], ids=repr)
def test_equal_captions_fail_the_step_before_any_input_and_are_listed(page, browser, step):
    events = []
    page.events.subscribe(events.append)
    failure = page.run(step, check=False).failure
    assert (failure.kind, [match.text for match in failure.matches]) == ("target", ["Edit"] * 4)
    assert all(
        f"'Edit' at {match.center}\n" in str(failure).replace(".\n", "\n") for match in failure.matches
    )
    assert not any(hasattr(event, "point") and hasattr(event, "detail") for event in events)


@pytest.mark.parametrize(
    ("options", "saw"),
    [
        ({"right_of": text("Save")}, "same row"),
        ({"above": text("Draft")}, "same row"),
        ({"below": text("Carol")}, "Carol"),
    ],
)
def test_a_direction_never_reaches_into_another_row(page, browser, options, saw):
    with pytest.raises(MacroFailed, match=saw):
        page.click(text("Edit"), timeout=0, **options)
    assert browser.evaluate("clicks") == []


def test_a_whole_caption_that_is_on_its_way_wins_over_a_part_of_another(page, browser, monkeypatch):
    monkeypatch.setattr("opnb.macro.runtime.targeting.DOUBT_SECONDS", 200)
    browser.evaluate("save.style.opacity = 0; void setTimeout(() => save.style.opacity = 1, 600)")
    page.click(text("Save"), timeout=200)
    assert browser.evaluate("clicks") == ["save"]


@pytest.mark.parametrize("denial", ["Don't", "Do not", "Never"])
def test_a_caption_that_says_the_opposite_is_not_clicked(denial):
    canvas = Canvas((260, 50))
    canvas.smooth(f"{denial} save", (60, 14), 16)
    bot = opnb.Controller(opnb.Replay([canvas.frame()]))
    with pytest.raises(MacroFailed, match="says the opposite"):
        bot.click(text("Save"), timeout=0)
    bot.click(text(f"{denial} save"), timeout=0)


def test_exact_and_characters(page):
    assert page.sees(text("copy") & ~text("copy", exact=True) & text("Save as copy", exact=True))
    assert page.sees((count(text("Edit")) == 4) & gone(text("copy", exact=True)))
    assert not page.sees(text("Alice", characters="0123456789"))
    (total,) = page.find(text("1051", characters="0123456789Total"))
    assert page.sees(number(total.box.pad(3), characters="0123456789") == 1051)


def test_a_finder_or_a_match_stands_for_a_label(bot, table):
    (basket,) = bot.find("basket")
    bot.run(Macro(click(RED, near=param("by"), verify=count(RED) == 2))(by=basket))
    bot.click(RED, right_of=(60, 40), verify=visible(RED))
    bot.click(basket, offset=(2, 3))
    assert table.presses_at == [(200, 40), (120, 40), (282, 123)]


@pytest.mark.parametrize(
    "source",
    [
        'click(text("Save", exact=True))',
        'click(text("Edit"), nth=0)',
        'click(text("Edit"), right_of=text("Bob"), below="header")',
        'drag(target("card", left_of=(1, 2, 3, 4)), text("12", region="score", characters="0123456789"))',
        'wait(number("score", characters="0123456789") > 3)',
        'click(text(param("caption")), above=param("anchor"), verify=gone(text("Saving")))',
    ],
)
def test_a_target_is_saved_and_shown_as_python(source, tmp_path):
    macro, cell = Macro(step := eval(source, vars(opnb.macro))), {}
    exec(macro.to_python(), cell)
    assert repr(step) == repr(Macro.load(macro.save(tmp_path / "macro.json")).steps[0]) == source
    assert cell["macro"].to_data() == macro.to_data()


def test_a_finder_is_saved_with_its_pictures(bot, table, tmp_path):
    basket = opnb.Sprite.cut(table.frame(), (266, 106, 28, 28))
    macro, cell = (
        Macro(click(RED, near=basket), click(basket), when(visible(opnb.Text("a+", regex=True)))),
        {},
    )
    exec(macro.to_python(), cell)
    for copy in cell["macro"], Macro.load(macro.save(tmp_path / "macro.json")):
        assert copy.to_json() == macro.to_json()
        bot.run(copy)
    assert table.presses_at == [(200, 40), (280, 120), (120, 40), (280, 120)]


def test_a_finder_that_cannot_be_saved_runs_and_is_refused_by_name(bot, table, tmp_path):
    class Corner(opnb.Finder):
        def find(self, frame, region=None):
            return [opnb.Match("corner", opnb.Box(0, 0, 9, 9), opnb.Point(4, 4), 1)]

    bot.run(macro := Macro(click(Corner(), hold=param("hold", 0))))
    assert table.presses_at == [(4, 4)]
    with pytest.raises(opnb.BadArgument, match="Corner"):
        macro.save(tmp_path / "macro.json")


@pytest.mark.parametrize(
    "saved",
    [
        {"finder": "nothing", "data": {}},
        {"finder": "sprite", "data": {"sprite": ["picture.png"]}},
        {"finder": "color"},
    ],
)
def test_a_file_with_a_bad_finder_is_refused(table, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.frame().save("picture.png")
    with pytest.raises(opnb.BadArgument, match=r"steps\[0\].target"):
        Macro.from_data({"steps": [{"do": "click", "target": saved}]})


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [
        (lambda: click(text("Saved", new=True)), "wait for"),
        (lambda: click(visible("a")), "text"),
        (lambda: drag(target(text("a"), cell="e4"), "b"), "Grid"),
        (lambda: text("a", exact=True, partial=True), "Choose one"),
    ],
)
def test_a_mistake_is_refused(mistake, hint):
    with pytest.raises(opnb.BadArgument, match=hint):
        mistake()


def test_an_unknown_anchor_is_refused_before_the_run(bot):
    with pytest.raises(opnb.UnknownLabel, match=r"right_of.*basket"):
        bot.click("apple", right_of="baskit")
