from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from PIL import Image, ImageDraw, ImageFont

from opnb import BadArgument, Blocked, Controller, Macro, Stopped
from opnb.core.events import ApprovalAsked, ApprovalSettled
from opnb.guards import Guard, approvals
from opnb.macro import click, drag, hold, press, type_text
from opnb.surfaces.inputs import Button, Key, Typed
from tests.support.painted import PaintedSurface
from tests.support.site import box
from tests.support.waiting import eventually

AT = box(0, 0, 200, 40)
COUNT = """<script>presses = 0; addEventListener('submit', event => event.preventDefault());
for (const kind of ['mousedown', 'keydown']) addEventListener(kind, () => presses++, true)</script>"""
CANVAS = """<canvas id=c width=400 height=200></canvas><script>pen = c.getContext('2d');
pen.fillStyle = '#352'; pen.fillRect(0, 0, 400, 200); pen.fillStyle = '#ccc'; pen.fillRect(2, 2, 200, 36);
pen.fillRect(206, 2, 100, 36); pen.fillStyle = '#000'; pen.font = '18px sans-serif';
pen.fillText('%s', 110, 27); pen.fillText('Delete', 216, 27)</script>"""

RISKY = [
    f"<button {AT}><b>Pay</b> now</button>",
    f"<button {AT} aria-label=Delete>×</button>",
    f"<button {AT} aria-label=Next>Buy</button>",
    f"<button {AT} title=Delete>🗑</button>",
    f"<button {AT} aria-labelledby=name></button><p id=name hidden>Withdraw all</p>",
    f"<a href=# {AT}><img alt='Send it'></a>",
    f"<button {AT}><svg><title>Delete</title></svg></button>",
    f"<input type=submit {AT} value='Place order'>",
    f"<div {AT}>Sell</div>",
    f"<style>button::after {{ content: 'Transfer' }}</style><button {AT}></button>",
    f"<label for=b {AT}>Go on</label><button id=b {box(0, 100)}>Pay</button>",
    f"<div><template shadowrootmode=open><button {AT}><slot></slot></button></template>Buy</div>",
    f"<div><template shadowrootmode=closed><button {AT}>Buy now</button></template></div>",
    CANVAS % "Sell all",
    CANVAS % "Löschen",
    f"<button {AT}>Supprimer le compte</button>",
    f"<button {AT}>🗑️</button>",
    f"<button {AT}><i class='fa fa-trash-can'></i></button>",
    f"<button {AT}><svg data-testid=SendIcon></svg></button>",
]
SAFE = [
    f"<button {AT} id=delete>Best sellers</button>",
    f"<input {AT} aria-label='Send to'>",
    f"<p {box(0, -10, 400)}>We will send you a letter about your order later this week</p>",
    f"<button {AT}></button><button {box(0, 42)}>Delete</button>",
    CANVAS % "Inventory",
    f"<button {AT}><i class='icon-binoculars'></i>×</button>",
    f"<button {AT}><i class='fa fa-paper-plane'></i>Flights</button>",
]


@pytest.fixture
def show(browser, site):
    return lambda html: browser.goto(site.page(html + COUNT))


@pytest.fixture
def agent(guard):
    """Runs a function under the guard, on a thread of its own."""

    def guarded(work):
        with guard:
            return work()

    with ThreadPoolExecutor() as pool:
        yield lambda work: pool.submit(guarded, work)
        guard.controller.stop()


def test_a_click_is_judged_by_its_controls_label(browser, guard, show, subtests):
    for html in RISKY:
        with subtests.test(html):
            show(html)
            with guard, pytest.raises(Blocked, match="nobody is there"):
                browser.click(12, 15)
            assert browser.evaluate("presses") == 0
    for html in SAFE:
        with subtests.test(html):
            show(html)
            with guard:
                browser.click(12, 15)
            assert browser.evaluate("presses") == 1


def test_a_cross_site_frame_is_judged_when_zoomed_and_scrolled(browser, guard, site, show):
    inner = site.page(f"<button {box(0, 0, 50, 20)} id=a>Pay</button><button {box(0, 20)}>Look</button>")
    inner = inner.replace("127.0.0.1", "localhost")
    show(f"<iframe style='border: 10px solid; margin: 1000px 20px' src='{inner}'></iframe>")
    browser.evaluate("scrollTo(0, 1000)")
    browser.zoom = 2
    try:
        with guard:
            with pytest.raises(Blocked, match="'Pay'"):
                browser.click(100, 40)
            browser.click(100, 80)
            browser.run_on_page(lambda page: page.frames[1].focus("#a"))
            eventually(lambda: browser.evaluate("document.activeElement.matches('iframe')"))
            with pytest.raises(Blocked, match="'Pay'"):
                browser.press("enter")
    finally:
        browser.zoom = 1


FORM = "<form><input id=focus><button type=button>Delete</button><button>%s</button></form>"
BUTTON = "<button id=focus>Send</button>"
CHAT = "<div><div id=focus contenteditable></div><button aria-label=Send>➤</button></div>"


@pytest.mark.parametrize(
    ("html", "refused", "passed"),
    [
        (
            FORM % "Pay now",
            [press("enter"), type_text("\n"), type_text("\r")],
            [type_text("a b"), press("space")],
        ),
        (FORM % "Search", [], [type_text("send me\n")]),
        (BUTTON, [press("enter"), press("space"), type_text(" "), hold("space", 0.1)], [press("a")]),
        (CHAT, [press("enter")], [press("shift+enter")]),
    ],
    ids=["paying form", "search form", "button", "chat"],
)
def test_keys_are_judged_by_what_they_would_work(browser, bot, guard, show, html, refused, passed):
    show(html)
    browser.evaluate("document.getElementById('focus').focus()")
    with guard:
        for step in refused:
            assert "needs approval" in bot.run(step, check=False).reason
        assert browser.evaluate("presses") == 0
        bot.run(Macro(*passed))


def test_typing_stops_where_a_tab_leads_to_a_risky_button(browser, guard, show):
    show("<input id=field><button>Buy</button>")
    browser.evaluate("field.focus()")
    with guard, pytest.raises(Blocked, match="Space on 'Buy'"):
        browser.type("a b\t ")
    assert browser.evaluate("[field.value, presses]") == ["a b", 4]


def test_drags_are_judged_at_both_ends(browser, bot, guard, show):
    show(f"<button {AT}>Delete</button>")
    with guard:
        for step in drag((10, 10), (300, 200)), drag((300, 200), (10, 10)):
            assert "needs approval" in bot.run(step, check=False).reason
        assert browser.evaluate("presses") == 0
        browser.mouse_down(300, 200)
        with pytest.raises(Blocked, match="drop on 'Delete'"):
            browser.move(10, 10)
    assert browser.held == []


def test_confirming_a_dialog_is_judged_and_files_are_the_users_to_choose(browser, guard, show):
    show(f"<button {AT} onclick=\"confirm('Delete it all?')\">Tidy</button><input type=file {box(0, 50)}>")
    with guard:
        for y, refusal, answer in (15, "Delete it all", None), (60, "choose files", __file__):
            browser.click(10, y)
            eventually(lambda: browser.prompt)
            with pytest.raises(Blocked, match=refusal):
                browser.answer(answer)
            browser.dismiss()


def test_a_choice_from_a_dropdown_is_judged_by_its_option(browser, guard, show):
    show(f"<select id=list {AT}><option>Actions<option>Delete all<option>Archive</select>")
    with guard:
        browser.click(10, 15)
        eventually(lambda: browser.prompt)
        for choose, how in (browser.answer, "delete  ALL"), (browser.answer, 1), (browser.press, "enter"):
            with pytest.raises(Blocked, match="Delete all"):
                choose(how)
        browser.answer("Archive")
    assert browser.evaluate("list.value") == "Archive"


def test_enter_under_a_list_of_suggestions_is_judged_by_its_form(browser, guard, show):
    show(
        f"<form><input list=to {AT}><datalist id=to><option>Ada</datalist><button {box(0, 100)}>Pay</button>"
    )
    browser.click(10, 15)
    eventually(lambda: browser.prompt)
    with guard, pytest.raises(Blocked, match="Pay"):
        browser.press("enter")


def test_a_held_enter_does_not_go_on_to_press_what_was_not_judged(browser, guard, show):
    show(f"""<button id=first {AT} onclick=pay.focus()>Next</button>
        <button id=pay {box(0, 100)} onclick="paid = true">Pay</button><script>paid = false</script>""")
    browser.evaluate("first.focus()")
    with guard:
        browser.hold("enter", 1)
    assert browser.evaluate("[document.activeElement.id, paid]") == ["pay", False]


def test_sites_are_never_silently_without_effect():
    with PaintedSurface() as desk:
        with pytest.raises(BadArgument, match="sites is empty"):
            Guard(Controller(desk), sites=[])
        desk.private = True
        guard = Guard(Controller(desk), "example.com")
        with guard, pytest.raises(Blocked, match="only a Browser"):
            desk.move(5, 5)
        assert desk.received == []


def test_approval_lets_one_gesture_through_and_holds_back_all_else(browser, bot, guard, show, agent):
    show(f"<button {AT}>Pay now</button>")
    heard = []
    bot.events.subscribe(
        lambda event: isinstance(event, ApprovalAsked | ApprovalSettled) and heard.append(event)
    )
    guard.attend()
    clicking = agent(lambda: browser.click(10, 10, clicks=2))
    asked = eventually(lambda: guard.pending)
    assert (asked.action, asked.label, asked.word, asked.point) == ("click", "Pay now", "pay", (10, 10))
    typing = agent(lambda: browser.type("x"))
    eventually(typing.running)
    assert browser.evaluate("presses") == 0
    guard.approve(asked.id)
    clicking.result(), typing.result()
    assert browser.evaluate("presses") == 3

    again = agent(lambda: bot.run(click((10, 10)), check=False))
    eventually(lambda: guard.pending)
    with pytest.raises(BadArgument, match="not pending"):
        guard.approve(asked.id)
    guard.deny(guard.pending.id)
    assert "denied" in again.result().reason
    assert browser.evaluate("presses") == 3
    assert [getattr(event, "approved", None) for event in heard] == [None, True, None, False]


def test_a_label_that_changes_is_asked_about_again_and_stop_ends_the_wait(browser, bot, guard, show, agent):
    show(f"<button id=b {AT}>Pay 5</button>")
    guard.attend()
    clicking = agent(lambda: browser.click(10, 10))
    asked = eventually(lambda: guard.pending)
    browser.evaluate("b.textContent = 'Pay 500'")
    guard.approve(asked.id)
    eventually(lambda: getattr(guard.pending, "label", "") == "Pay 500")
    bot.stop()
    assert isinstance(clicking.exception(), Stopped)
    assert (guard.pending, browser.evaluate("presses")) == (None, 0)


def test_an_approval_that_nobody_answers_is_refused(guard, monkeypatch):
    monkeypatch.setattr(approvals, "TIMEOUT", 0.05)
    guard.attend()
    with pytest.raises(Blocked, match="not approved"):
        guard.ask("safety check", "Is this right?")


def test_the_users_own_input_and_allowed_words_pass(browser, bot, guard, show):
    show(f"<button {AT}>Sell</button><button {box(0, 50)}>Sell and pay</button>")
    with guard, guard.trusted():
        bot.run(click((10, 10)))
    browser.click(10, 10)
    with closing(Guard(bot, allow_words=["SELL"])) as lenient, lenient:
        browser.click(10, 10)
        with pytest.raises(Blocked, match="'pay'"):
            browser.click(10, 60)
    assert browser.evaluate("presses") == 3


def test_it_follows_its_controller_to_a_screen_that_is_only_pixels(browser):
    image = Image.new("RGB", (400, 200), (230, 230, 230))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(18)
    for x, label in (20, "Cancel"), (170, "Send"):
        pen.rectangle((x, 100, x + 140, 140), (250, 250, 250), "black")
        pen.text((x + 45, 110), label, "black", font)

    def react(event):
        if isinstance(event, Typed) and event.text == "a":
            pen.text((20, 20), "a", "black", font)
            desk.paint(image)

    with PaintedSurface(image.size, react) as desk, closing(Guard(Controller(browser))) as guard, guard:
        desk.paint(image)
        guard.controller.surface = desk
        for risky in lambda: desk.click(175, 105), lambda: desk.press("enter"), lambda: desk.type("z "):
            with pytest.raises(Blocked, match="Send"):
                risky()
        assert not any(isinstance(event, Button | Key) for event in desk.received)
        desk.click(155, 120)
        desk.type("a b")
    assert [event.text for event in desk.received if isinstance(event, Typed)] == list("za b")
