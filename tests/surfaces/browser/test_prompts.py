import datetime
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opnb import BadArgument, BadFile, Controller, Macro, PageError, Point, PromptOpen, Secret
from opnb.macro import answer, click
from opnb.surfaces.browser import Prompt
from opnb.surfaces.browser.downloads import safe_name
from opnb.surfaces.inputs import Button
from tests.support.site import box, button
from tests.support.waiting import eventually

SELECT = f"""<select id=tree aria-label=Tree {box(0, 0)} onchange="changes.push(this.value)">
<option>Oak<option disabled>Elm<optgroup label=Rare><option value=y>Yew<option>Érable</optgroup></select>
<script>changes = []; onkeydown = e => changes.push(e.key)</script>"""


def open_prompt(browser):
    browser.click(50, 15)
    return eventually(lambda: browser.prompt)


@pytest.mark.parametrize(
    ("call", "reply", "result"),
    [
        ("alert('Hi')", lambda b: b.answer(), None),
        ("confirm('Hi')", lambda b: b.answer(), True),
        ("confirm('Hi')", lambda b: b.dismiss(), False),
        ("prompt('Hi', 'Ada')", lambda b: b.answer(), "Ada"),
        ("prompt('Hi', 'Ada')", lambda b: b.answer("Zoë"), "Zoë"),
    ],
)
def test_a_dialog_shows_its_text_and_takes_a_reply(browser, show, notices, call, reply, result):
    show(button(f"result = [{call}]"))
    prompt = open_prompt(browser)
    assert (prompt.kind, prompt.message) == (call.partition("(")[0], "Hi")
    reply(browser)
    assert (browser.evaluate("result"), browser.prompt) == ([result], None)
    assert [notice.kind for notice in notices] == [prompt.kind]


def test_nothing_hangs_under_a_dialog_and_the_release_is_not_lost(browser, show):
    show("<body bgcolor=red><script>onmousedown = () => alert('Wait'); onmouseup = () => up = true</script>")
    before = browser.frame()
    open_prompt(browser)
    assert browser.frame().same_pixels(before)
    assert browser.next_frame(before, 0.1) is before
    assert browser.next_preview(None, 0.1)
    assert browser.password_focused() is None
    browser.move(9, 9)
    for call in lambda: browser.click(9, 9), lambda: browser.type("a"), lambda: browser.evaluate("1"):
        with pytest.raises(PromptOpen, match="'Wait'"):
            call()
    browser.dismiss()
    assert (browser.evaluate("up"), browser.held) == (True, [])
    assert browser.frame().same_pixels(before)


def test_dialogs_on_loading_are_answered_in_turn(browser, show):
    show("<script>alert('One'); alert('Two')</script><title>Done</title>")
    assert browser.prompt.message == "One"
    assert browser.frame().size == browser.size
    browser.answer()
    eventually(lambda: browser.prompt == Prompt("alert", "Two"))
    show("<title>Elsewhere</title>")
    assert (browser.prompt, browser.title) == (None, "Elsewhere")


@pytest.mark.parametrize("script", ["window.open('{url}')", "window.open().alert('Popup')"])
def test_a_dialog_in_a_tab_that_is_still_opening_can_be_answered(browser, show, site, script):
    show(button(script.format(url=site.page("<script>alert('Popup')</script>"))))
    assert open_prompt(browser).message == "Popup"
    assert browser.frame().size == browser.size
    browser.answer()
    eventually(lambda: len(browser.tabs) == 2)
    assert browser.evaluate("[!!opener, innerWidth]") == [True, browser.size[0]]


def test_a_tab_that_opens_behind_a_dialog_is_followed_after_it(browser, show, site):
    url = site.page("")
    show(button(f"window.open('{url}', '', 'noopener'); alert('First')"))
    assert open_prompt(browser).message == "First"
    browser.dismiss()
    eventually(lambda: browser.url == url)


def test_a_warning_before_leaving_is_the_callers_to_settle(browser, show, site):
    show("<script>onbeforeunload = e => e.preventDefault()</script>")
    here, there = browser.url, site.page("<title>There</title>")
    browser.click(9, 9)
    for reply, url in (browser.dismiss, here), (browser.answer, there):
        with pytest.raises(PromptOpen, match="beforeunload"):
            browser.goto(there)
        reply()
        eventually(lambda url=url: browser.url == url)
    eventually(lambda: browser.title == "There")


def test_a_dropdown_lists_its_options_and_takes_a_choice(browser, show):
    show(SELECT)
    assert open_prompt(browser) == Prompt("select", "Tree", "Oak", ("Oak", "Yew", "Érable"))
    with pytest.raises(BadArgument, match="Did you mean 'Yew'"):
        browser.answer("Yeww")
    with pytest.raises(PromptOpen, match="answer"):
        browser.click(50, 60)
    for reply in lambda: browser.answer(" yew"), lambda: browser.answer(2), browser.dismiss:
        reply()
        assert browser.prompt is None
        open_prompt(browser)
    browser.steer(Button(Point(300, 200), "left", True))
    assert browser.prompt is None
    assert browser.evaluate("[changes, tree.matches(':open')]") == [["y", "Érable"], False]


def test_keys_work_in_a_dropdown(browser, show):
    show(SELECT)
    open_prompt(browser)
    browser.press("down")
    browser.press("enter")
    browser.click(300, 200)
    assert (browser.prompt, browser.evaluate("tree.value")) == (None, "y")


def test_a_dropdown_in_another_sites_frame_works(browser, show, site):
    show(f"<iframe src={site.page(SELECT).replace('127.0.0.1', 'localhost')}></iframe>")
    browser.frame()
    open_prompt(browser)
    browser.answer("Yew")
    assert browser.run_on_page(lambda page: page.frames[1].evaluate("changes")) == ["y"]


def test_options_keep_their_groups_and_a_shared_label_names_its_group(browser, show):
    show(f"""<select id=food {box(0, 0)}><option>None<optgroup label=Fruit><option>Fig<option value=f>Other
        </optgroup><optgroup label=Nuts><option value=n>Other</select>""")
    prompt = open_prompt(browser)
    assert prompt.options == ("None", "Fig", "Fruit > Other", "Nuts > Other")
    assert prompt.groups == ("", "Fruit", "Fruit", "Nuts")
    with pytest.raises(BadArgument, match="Nuts > Other"):
        browser.answer("Other")
    browser.answer("Nuts > Other")
    assert browser.evaluate("food.value") == "n"


def picker_page(kind, attributes=""):
    return f"""<input id=field type={kind} aria-label=When {attributes} {box(0, 0)} onclick=showPicker()
        oninput="log.push('input')" onchange="log.push(value)">
        <p {box(0, 40, 200, 200)} onclick="log.push('hit')">
        <script>log = []; onkeydown = e => log.push(e.key)</script>"""


@pytest.mark.parametrize(
    ("kind", "given", "value"),
    [
        ("date", "2031-02-03", "2031-02-03"),
        ("date", datetime.date(2031, 2, 3), "2031-02-03"),
        ("time", datetime.time(18, 30), "18:30"),
        ("datetime-local", datetime.datetime(2031, 2, 3, 4, 0), "2031-02-03T04:00"),
        ("month", "2031-02", "2031-02"),
        ("week", datetime.date(2031, 1, 1), "2031-W01"),
        ("color", "#FF8800", "#ff8800"),
    ],
)
def test_a_picker_takes_a_value(browser, show, kind, given, value):
    show(picker_page(kind))
    prompt = open_prompt(browser)
    assert (prompt.kind, prompt.message) == (kind, "When")
    with pytest.raises(BadArgument, match="Write it like"):
        browser.answer("03/02/2031")
    browser.answer(given)
    assert browser.prompt is None
    browser.click(50, 100)
    assert browser.evaluate("log") == ["input", value, "hit"]


@pytest.mark.parametrize(
    ("page", "reply", "value"),
    [(SELECT, "Yew", "y"), (picker_page("date"), "2031-02-03", "2031-02-03")],
    ids=["list", "calendar"],
)
def test_looking_at_a_zoomed_page_leaves_its_picker_open(browser, show, page, reply, value):
    def keep_looking():
        while not done.wait(0.005):
            assert browser.frame().size == browser.size

    show(page)
    browser.zoom = 1.25
    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        looking = pool.submit(keep_looking)
        try:
            for _ in range(3):
                before = browser.frame()
                browser.click(50, 15)
                browser.next_frame(before, 0.1)
                assert browser.evaluate("document.activeElement.matches(':open')")
                browser.answer(reply)
                assert browser.evaluate("document.activeElement.value") == value
        finally:
            done.set()
        looking.result()
    browser.evaluate("document.documentElement.style.background = 'red'")
    assert tuple(browser.frame().pixels[-1, -1]) == (255, 0, 0)


def test_a_click_on_a_calendar_neither_falls_through_nor_vanishes(browser, show):
    show(picker_page("date", "value=2031-02-03 max=2031-12-31"))
    assert open_prompt(browser).default == "2031-02-03"
    with pytest.raises(PromptOpen, match="answer"):
        browser.click(50, 100)
    with pytest.raises(BadArgument, match="2031"):
        browser.answer("2032-01-01")
    browser.dismiss()
    assert browser.evaluate("[log, field.value, field.matches(':open')]") == [[], "2031-02-03", False]
    Controller(browser).run(Macro(click((50, 15)), answer("2031-05-06"), click((50, 100))))
    assert browser.evaluate("log") == ["input", "2031-05-06", "hit"]


def test_suggestions_follow_the_typing_and_hold_nothing_up(browser, show):
    trees = "<datalist id=trees><option>Oak<option>Yew<option value=Willow></datalist>"
    show(picker_page("text", "list=trees") + trees)
    assert open_prompt(browser) == Prompt("suggestions", "When", "", ("Oak", "Yew", "Willow"))
    browser.type("w")
    eventually(lambda: browser.prompt.options == ("Yew", "Willow"))
    browser.answer("Willow")
    assert (browser.evaluate("log"), browser.prompt) == (["w", "input", "input", "Willow"], None)
    browser.press("backspace")
    eventually(lambda: browser.prompt)
    browser.click(50, 100)
    assert browser.evaluate("[field.value, log.at(-1)]") == ["Willo", "hit"]
    eventually(lambda: browser.prompt is None)


def test_a_sign_in_asks_for_a_name_and_a_password(browser, site, notices):
    heard = []
    stop = browser.events.subscribe(heard.append)
    url = site.protect(site.page("<title>Inside</title>"), "zoë:op3n:sesame")
    browser.goto(url)
    assert (browser.prompt.kind, site.origin in browser.prompt.message) == ("username", True)
    assert browser.frame().size == browser.size
    browser.dismiss()
    eventually(lambda: browser.title == "Denied")
    browser.goto(url)
    browser.answer("zoë")
    assert browser.prompt.kind == "password"
    with pytest.raises(BadArgument, match="refused"):
        browser.answer("wrong")
    browser.answer("zoë")
    browser.answer("op3n:sesame")
    assert browser.prompt is None
    eventually(lambda: browser.evaluate("document.title") == "Inside")
    stop()
    assert "sesame" not in repr(heard)


@pytest.mark.parametrize(
    "script",
    [
        "location = '{url}'",
        "window.open('{url}')",
        "fetch('{url}').then(r => r.text()).then(t => document.head.innerHTML = t)",
    ],
)
def test_a_macro_signs_in_however_the_page_asks(browser, show, site, monkeypatch, script):
    monkeypatch.setenv("SITE_PASSWORD", "b1rch-bark")
    # Chromium first tries the last login that the site accepted.
    user = script[:5]
    show(button(script.format(url=site.protect(site.page("<title>Inside</title>"), f"{user}:b1rch-bark"))))
    Controller(browser).run(Macro(click((50, 15)), answer(user), answer(Secret("SITE_PASSWORD"))))
    eventually(lambda: browser.evaluate("document.title") == "Inside")


def test_another_sites_picture_may_not_ask_for_a_password(browser, show, site):
    url = site.protect(site.serve(b""), "ada:x").replace("127.0.0.1", "localhost")
    show(f"<img src={url} onerror='failed = true'>")
    assert (browser.prompt, browser.evaluate("failed")) == (None, True)


def test_a_file_chooser_takes_files(browser, show, tmp_path):
    show(f"<input id=upload type=file {box(0, 0)} oncancel='cancelled = true'>")
    file = tmp_path / "résumé.txt"
    file.write_text("logs")
    assert open_prompt(browser) == Prompt("file", "Choose a file")
    browser.dismiss()
    assert browser.evaluate("cancelled")
    open_prompt(browser)
    with pytest.raises(BadFile, match="does not exist"):
        browser.answer(tmp_path / "missing")
    with pytest.raises(BadArgument, match="one file"):
        browser.answer([file, file])
    browser.answer(file)
    assert browser.evaluate("async () => [upload.files[0].name, await upload.files[0].text()]") == [
        file.name,
        "logs",
    ]


def test_printing_and_links_to_other_programs_do_not_hold_the_page(browser, show, notices):
    show(button("print(); location = 'opnb-test:x'; clicks++") + "<script>clicks = 0</script>")
    browser.click(50, 15)
    browser.click(50, 15)
    assert browser.evaluate("clicks") == 2
    eventually(lambda: [notice.kind for notice in notices] == ["print", "external"] * 2)


def test_downloads_keep_their_names_and_replace_nothing(browser, show, site):
    urls = [
        site.serve(body, content_disposition="attachment; filename=logs.tar.gz")
        for body in (b"1", b"2", b"3")
    ]
    show(f"<a href={urls[0]} {box(0, 0)}></a><a href={urls[1]} target=_blank {box(0, 50)}></a>")
    paths = []
    for start in lambda: browser.click(50, 15), lambda: browser.click(50, 65), lambda: browser.goto(urls[2]):
        start()
        paths.append(browser.wait_for_download())
    assert [path.name for path in paths] == ["logs.tar.gz", "logs (1).tar.gz", "logs (2).tar.gz"]
    assert [path.read_bytes() for path in paths] == [b"1", b"2", b"3"]
    assert browser.downloads == paths
    assert set(paths[0].parent.iterdir()) == set(paths)
    with pytest.raises(PageError, match="None has started"):
        browser.wait_for_download(0.05)


def test_a_download_that_breaks_off_is_an_error(browser, site):
    browser.goto(site.serve(b"half", content_disposition="attachment; filename=cut.bin", content_length="99"))
    with pytest.raises(PageError, match=r"cut\.bin"):
        browser.wait_for_download()


@given(
    st.text()
    | st.sampled_from(["../../.bashrc", "NUL.txt", "C:\\x", "é" * 400 + ".pdf", "..", "a\u202egpj.exe"])
)
def test_any_suggested_name_becomes_a_safe_one(suggested):
    name = safe_name(suggested)
    assert 0 < len(name.encode()) <= 201
    assert name.isprintable()
    assert not set(name) & set('/\\:*?"<>|')
    assert name[0] not in ".- "
    assert name.upper().partition(".")[0] != "NUL"
    assert name.endswith(".pdf") or not suggested.endswith("é.pdf")
