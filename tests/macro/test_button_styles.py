"""Hover, pressed and focus looks in real Chromium and Tk. Each program counts its own clicks."""

import pytest

import opnb
from opnb import Box, Macro
from opnb.macro import changed, click, gone, move, repeat, text, visible, wait
from tests.support.site import Site
from tests.support.waiting import eventually

BUTTON = Box(60, 60, 140, 44)
PAGE = """<style>body { margin: 0; font: 18px DejaVu Sans }
button { position: absolute; left: 60px; top: 60px; width: 140px; height: 44px; font: inherit; %s }
%s</style><body onclick="clicks.push(event.target.id)"><button id=b>Save</button>%s
<script>clicks = []</script>"""
BLUE = "background: #26c; color: #fff; border: 0; outline: 0"
RIPPLE = """<script>b.style.overflow = "hidden"; b.onpointerdown = () => {
  const wave = b.appendChild(document.createElement("i"));
  wave.style = "position: absolute; inset: -50px 0; border-radius: 50%; background: #fff; opacity: 0";
  wave.animate({ scale: [0.1, 1.5], opacity: [0.7, 0] }, 600);
}</script>"""
SCRIPTED = """<script>b.onmouseenter = () => b.style.background = "#c60";
b.onmouseleave = () => b.style.background = ""</script>"""
STYLES = {
    "default": ("", "", ""),
    "hover shade": (BLUE, "#b:hover { background: #148 } #b:active { background: #026 }", ""),
    "focus shade": (BLUE, "#b:focus { background: #148 }", ""),
    "focus in another hue": (BLUE, "#b:focus { background: #fd0; color: #000 }", ""),
    "ring": (
        BLUE,
        "#b:focus { outline: 3px solid #000; outline-offset: -3px; box-shadow: 0 0 0 4px #9cf }",
        "",
    ),
    "slow": (f"{BLUE}; transition: 0.5s", "#b:hover { background: #a2c } #b:focus { color: #000 }", ""),
    "delayed": (f"{BLUE}; transition: 0.1s 0.5s", "#b:hover { background: #c22; transition: none }", ""),
    "lift": (BLUE, "#b:hover { translate: 0 -3px; box-shadow: 0 8px 9px #000 } #b:active { scale: 0.9 }", ""),
    "grow": (f"{BLUE}; transition: 0.2s", "#b:hover { scale: 1.15 }", ""),
    "link": ("background: none; border: 0", "#b:hover { text-decoration: underline; color: #d00 }", ""),
    "ghost": ("background: none; border: 0; color: #666", "#b:hover { background: #222; color: #fff }", ""),
    "ripple": (BLUE, "", RIPPLE),
    "scripted": (BLUE, "", SCRIPTED),
}
IN_CI = ["hover shade", "focus in another hue", "ripple"]
EFFECTS = {
    "colour": "b.style.background = '#2a4'",
    "shade": "b.style.background = '#148'",
    "ring": "b.style.boxShadow = 'inset 0 0 0 4px #f80'",
    "caption": "b.textContent = 'Saved'",
    "disabled": "b.disabled = true; b.style.opacity = 0.4",
    "late": "setTimeout(() => b.remove(), 900)",
}


def pytest_generate_tests(metafunc):
    if "capture" in metafunc.fixturenames:
        captures = ["xvfb", "cdp"] if metafunc.config.getoption("--full") else ["xvfb"]
        metafunc.parametrize("capture", captures, scope="module")


@pytest.fixture(scope="module")
def browser(capture):
    with opnb.Browser(size=(640, 360), capture=capture) as browser:
        yield browser


@pytest.fixture(scope="module")
def site():
    yield (site := Site())
    site.close()


@pytest.fixture
def show(browser, site):
    def show(base, rules, more=""):
        browser.move(500, 300)
        browser.goto(site.page(PAGE % (base, rules, more)))
        bot = opnb.Controller(browser)
        bot.map["save"] = opnb.Sprite.cut(browser.frame(), BUTTON.pad(6), background="keep")
        return bot

    return show


def fails(bot, *steps):
    failure = bot.run(Macro(*steps), check=False).failure
    return failure is not None and failure.kind in ("verify", "wait")


def test_a_dead_button_verifies_nothing_and_is_still_seen(show, browser, full):
    for name in STYLES if full else IN_CI:
        bot = show(*STYLES[name])
        assert fails(bot, click("save", verify=changed(), within=0.3)), name
        assert fails(bot, click("save", verify=gone("save"), within=0.3)), name
        bot.click("save")
        assert (bot.count("save"), bot.sees(visible("save")), browser.pointer) == (1, True, BUTTON.center), (
            name
        )
        assert fails(bot, click(BUTTON.center), wait(changed(), timeout=0.3)), name
        assert len(browser.evaluate("clicks")) == 4, name
        if full:
            assert fails(show(*STYLES[name]), click("save", verify=gone("save"), within=0.3, retries=1)), name
            assert fails(show(*STYLES[name]), move("save"), click("save", verify=changed(), within=0.3)), name


def test_a_real_effect_verifies_under_hover_and_focus_looks(show, browser, full):
    for name, effect in EFFECTS.items():
        for verify in [changed(), gone("save")] if full or name == "colour" else [changed()]:
            bot = show(BLUE, "#b:hover { filter: brightness(0.8) } #b:focus { outline: 2px dotted #000 }")
            browser.evaluate(f"void (b.onclick = () => {{ {effect} }})")
            if not (name == "ring" and verify != changed()):
                assert bot.run(click("save", verify=verify), check=False).ok, (name, verify)
            assert name != "late" or browser.evaluate("!document.querySelector('#b')")


def test_a_tick_verifies_each_time_and_a_box_that_refuses_it_never(show, browser):
    bot = show("", "", "<input id=c type=checkbox style='position: absolute; left: 300px; top: 70px'>")
    for ticked in True, False, True:
        bot.click((310, 79), verify=changed())
        assert (browser.evaluate("c.checked"), browser.pointer) == (ticked, (310, 79))
    browser.evaluate("void (c.onclick = () => false)")
    assert fails(bot, click((310, 79), verify=changed(), within=0.3))


def test_a_pressed_look_that_outlasts_the_press_is_not_the_effect_of_earlier_clicks(show, browser):
    bot = show(BLUE, "#b.on { background: #2a4 }")
    browser.evaluate("void (b.onclick = () => b.classList.toggle('on'))")
    for _ in range(3):
        bot.click(BUTTON.center, verify=changed())
    browser.evaluate("void (b.onclick = () => b.animate({ filter: Array(2).fill('brightness(0.6)') }, 150))")
    assert fails(bot, click(BUTTON.center, verify=changed(), within=0.3))


def test_the_page_keeps_its_focus_and_hears_nothing_of_the_probe(show, browser):
    bot = show(*STYLES["focus shade"])
    browser.evaluate("void (b.onblur = () => clicks.push('blur'))")
    assert fails(bot, click("save", verify=changed(), within=0))
    assert browser.evaluate("[clicks, document.activeElement.id]") == [["b"], "b"]


def test_a_button_is_seen_under_a_pointer_that_the_bot_did_not_place_and_after_stop(show, browser):
    bot = show(*STYLES["hover shade"])
    browser.move(BUTTON.center)
    assert [match.center for match in bot.find("save")] == [BUTTON.center]
    browser.click(BUTTON.center)
    bot.stop()
    try:
        assert bot.sees(visible("save"))
        browser.evaluate("b.style = 'background: #ddd; color: #aaa'")
        assert not bot.sees(visible("save"))
    finally:
        bot.resume()


TOOLTIP = """<button id=next style="top: 120px; background: #2a4">Next</button>
<div id=tip style="position: absolute; left: 40px; top: 110px; width: 220px; height: 70px">Saves it</div>"""


@pytest.mark.parametrize("comes_later", [False, True])
def test_the_pointer_leaves_a_tooltip_that_hides_the_next_target(show, browser, comes_later):
    bot = show(BLUE, "#tip { display: none; background: #ffc } #b:hover ~ #tip { display: block }", TOOLTIP)
    bot.map["next"] = opnb.Sprite.cut(browser.frame(), BUTTON.shift(0, 60).pad(6))
    browser.evaluate("(later) => { next.hidden = later; b.onclick = () => next.hidden = false }", comes_later)
    bot.run(Macro(click("save"), click("next", timeout=0.3 if comes_later else 200)))
    bot.run(Macro(click("save"), wait(visible("next"), timeout=200)))
    assert browser.evaluate("clicks") == ["b", "next", "b"]


MENU = """<div id=tab style="position: absolute; left: 300px; top: 20px; width: 200px; background: #ccc">Tools
<div id=panel style="height: 150px; background: #eee"><button id=one onclick="this.classList.toggle('on')"
style="left: 20px; top: 40px">Snap</button><button id=two style="left: 20px; top: 100px">Rulers</button>"""
MENU_RULES = """#tab:not(:hover) #panel { display: none } button:hover { filter: brightness(0.7) }
#one.on { background: #2a4 }"""


def test_a_menu_that_opens_on_hover_stays_open_through_checks_and_waits(show, browser):
    bot = show(BLUE, MENU_RULES, MENU)
    browser.move(330, 30)
    for label, top in ("snap", 60), ("rulers", 120):
        bot.map[label] = opnb.Sprite.cut(browser.frame(), Box(320, top, 140, 44).pad(4))
    browser.move(500, 300)
    bot.run(Macro(move((330, 30), verify=changed()), click("snap", verify=changed())))
    assert fails(bot, click("rulers", verify=gone("rulers"), within=0.3))
    browser.evaluate("two.hidden = true; void setTimeout(() => two.hidden = false, 800)")
    bot.run(repeat(click("rulers"), times=2))
    assert browser.evaluate("clicks") == ["one", "two", "two", "two"]


CONTEXT_MENU = """<div id=menu hidden onmouseleave="this.hidden = true" style="position: absolute; left: 70px;
top: 74px; width: 120px; height: 90px; background: #fff8">Options<p id=chop>Chop</p></div>
<script>b.oncontextmenu = () => menu.hidden = false</script>"""


def test_a_see_through_context_menu_that_closes_when_left_stays_open(show, browser):
    bot = show(BLUE, "", CONTEXT_MENU)
    bot.click("save", button="right", verify=changed())
    bot.sees(visible("save"))
    bot.wait(text("Chop"))
    assert not browser.evaluate("menu.hidden")


TK = """wm geometry . 640x360+0+0; wm overrideredirect . 1; focus -force .
proc clicked {name} { focus .$name; set file [open [lindex $::argv 0] a]; puts $file $name; close $file }
button .classic -text Save -highlightthickness 3 -activebackground #99f -command {clicked classic}
ttk::style theme use clam
ttk::button .themed -text Print -command {clicked themed}
checkbutton .tick -text Wrap -highlightthickness 2 -command {clicked tick}
button .toggle -text Bold -activebackground #99f -command {clicked toggle; .toggle configure -bg #2a4}
foreach name {classic themed tick toggle} y {40 100 160 220} {
  place .$name -x 60 -y $y -width 120 -height 40
}
update; clicked classic; focus ."""


def test_native_buttons(tmp_path):
    (script := tmp_path / "buttons.tcl").write_text(TK)
    (log := tmp_path / "clicks").touch()
    with opnb.Sandbox(["wish", str(script), str(log)], share=[tmp_path], size=(640, 360)) as screen:
        bot = opnb.Controller(screen)
        eventually(log.read_text)
        bot.wait(text("Bold") & opnb.macro.stable())
        for n, name in enumerate(["classic", "themed", "tick", "toggle"]):
            box = Box(60, 40 + 60 * n, 120, 40).pad(2)
            bot.map[name] = opnb.Sprite.cut(screen.frame(), box, background="keep")
        for name in "classic", "themed":
            assert fails(bot, click(name, verify=changed(), within=0.3)), name
            assert fails(bot, click(name, verify=gone(name), within=0.3)), name
        bot.click("classic")
        assert bot.sees(visible("classic"))
        bot.run(Macro(click("tick", verify=changed()), click("toggle", verify=gone("toggle") & changed())))
        assert log.read_text().split()[1:] == [*["classic"] * 2, *["themed"] * 2, "classic", "tick", "toggle"]
