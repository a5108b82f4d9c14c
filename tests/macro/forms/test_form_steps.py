from contextlib import closing

import pytest

import opnb
from opnb import Macro, Secret
from opnb.guards import Guard
from opnb.macro import InvalidMacro, check, choose, fill, menu, param, scroll_to, text

MENU = """<style>#list div { padding: 6px 24px }</style>
    <span onclick="list.hidden ^= 1">File</span> <span style="margin: 20px">Edit</span>
    <div id=list hidden onclick="window.did = event.target.textContent; hidden = true"
    style="position: absolute; border: 1px solid; background: white"><div>New</div><div>Delete</div></div>
    <p>Delete</p>"""


def values(browser):
    return browser.evaluate("[...document.querySelectorAll('input')].map(each => each.value)")


def test_they_are_saved_shown_and_filled(tmp_path):
    macro, cell = (
        Macro(
            fill("Total", 12.0, below=text("Order"), timeout=2),
            fill(text("PIN", region=(0, 0, 9, 9)), Secret("pin")),
            check(param("box"), on=param("on")),
            choose("Year", 2031),
            menu("File", param("item")),
            scroll_to(text("End"), (0, 0, 50, 50)),
        ),
        {},
    )
    exec(macro.to_python(), cell)
    assert cell["macro"] == Macro.load(macro.save(tmp_path / "macro.json")) == macro
    filled = macro(box="Paid", on=False, item="New").to_python()
    for line in (
        'fill("Total", "12"',
        'check("Paid", on=False)',
        'choose("Year", "2031")',
        'menu("File", "New")',
    ):
        assert line in filled


@pytest.mark.parametrize(
    "make",
    [
        menu,
        lambda: fill("", "x"),
        lambda: fill("A", "a\tb"),
        lambda: fill("A", None),
        lambda: check("A", nht=1),
    ],
)
def test_a_step_that_cannot_work_is_refused_as_it_is_made(make):
    with pytest.raises(InvalidMacro):
        make()


@pytest.mark.parametrize(
    ("body", "value", "says"),
    [
        ("<p>Name <input value=a><p>Name <input value=b>", "x", "2 that fit equally well"),
        ("<p>Company name <input value=a><p>Name of pet <input value=b>", "x", "Company name"),
        ("<p>City <input value=a autofocus><p>Name <input value=b disabled>", "x", "Nothing was typed"),
        ("<p>Name <input value=a><p><input value=b>", "x\ny", "one line"),
        (
            "Name <button onclick='i.value = 1'>Find</button><p hidden><input value=a id=i><input value=b>",
            "x",
            "no field",
        ),
    ],
)
def test_fill_fails_rather_than_type_into_the_wrong_place(show, browser, body, value, says):
    with pytest.raises(opnb.MacroFailed, match=says):
        show(body).fill("Name", value, timeout=0.5)
    assert values(browser) == ["a", "b"]


@pytest.mark.parametrize("between", [" ", "<br>"])
@pytest.mark.parametrize(
    ("words", "font"),
    [("Submit", "13px Liberation Sans"), ("Buy now", "16px DejaVu Serif"), ("Pay", "20px DejaVu Sans")],
)
def test_a_button_is_no_dropdown_and_no_field(show, browser, between, words, font):
    bot = show(f"Colour{between}<button style='font: {font}' onclick='window.sent = true'>{words}</button>")
    with pytest.raises(opnb.MacroFailed, match="no list"):
        bot.choose("Colour", "Red", timeout=0.5)
    with pytest.raises(opnb.MacroFailed, match="no field"):
        bot.fill("Colour", "Red", timeout=0.5)
    assert not browser.evaluate("window.sent")


def test_an_arrow_tells_a_dropdown_that_its_option_fills_from_a_button(show, browser):
    show("Colour<br><select id=colour><option>Yellow<option>Red</select>").choose("Colour", "Red")
    assert browser.evaluate("colour.value") == "Red"


def test_an_anchor_chooses_among_equal_captions_and_a_secret_stays_hidden(show, browser, monkeypatch):
    monkeypatch.setenv("DOOR", "otter-lantern-42")
    bot = show("<h3>Billing</h3>Code <input value=a><h3>Delivery</h3>Code <input type=password value=b>")
    run = bot.run(Macro(fill("Code", Secret("door"), below=text("Delivery")), fill("Code", "", nth=0)))
    assert values(browser) == ["", "otter-lantern-42"]
    assert "otter" not in repr(list(run.trace))


def test_a_value_that_the_field_cuts_short_fails_and_can_be_resumed(show, browser):
    bot = show("<input id=i maxlength=4 placeholder=Postcode style='padding: 6px'>")
    with pytest.raises(opnb.MacroFailed, match="shows '1011"):
        bot.run(Macro(fill("Postcode", 10115)))
    browser.evaluate("i.maxLength = 9")
    assert bot.last_run.resume().ok
    assert values(browser) == ["10115"]


def test_scroll_to_goes_both_ways_and_fails_at_the_end(show, browser):
    rows = "".join(f"<p id=row{n}>Item {n}</p>" for n in range(16))
    bot = show(
        f"<div id=pane style='height: 260px; width: 200px; overflow: auto; border: 1px solid'>{rows}</div>"
    )
    for number, region in (12, None), (2, (8, 8, 200, 260)):
        bot.scroll_to(text(f"Item {number}"), region)
        assert 8 <= browser.evaluate(f"row{number}.getBoundingClientRect().top") <= 255
    with pytest.raises(opnb.MacroFailed, match="end of the list"):
        bot.scroll_to(text("Item 77"), (8, 8, 200, 260))


def test_a_guard_judges_each_click_of_a_menu(show, browser):
    bot = show(MENU.replace("<div>", "<div role=menuitem>"))
    with closing(Guard(bot)) as guard, guard:
        bot.menu("File", "New")
        with pytest.raises(opnb.Error, match="Delete"):
            bot.menu("File", "Delete")
    assert browser.evaluate("did") == "New"
    # The refusal left the menu open, over words that its closing brings to light.
    bot.menu("File", "Delete")
    assert browser.evaluate("did") == "Delete"


def test_stop_ends_a_step_before_it_types(show, browser):
    bot = show("Name <input value=a>")
    leave = browser.events.subscribe(lambda event: getattr(event, "action", "") == "press" and browser.stop())
    try:
        with pytest.raises(opnb.Stopped):
            bot.fill("Name", "x")
    finally:
        leave()
        browser.resume()
    assert values(browser) == ["a"]
