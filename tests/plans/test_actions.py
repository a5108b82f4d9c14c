"""Each action, judged by the state of a real page."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opnb import Color, Frame, Macro, Plan, PlanFailed, Stopped
from opnb.core.events import RunEnded, RunStarted, StepEnded, StepStarted
from opnb.macro import click
from tests.support.site import box
from tests.support.tabletop import Tabletop, tabletop_map
from tests.support.waiting import eventually

CATALOGUE = Path(__file__).with_name("catalogue.html").read_bytes()
SOON = {"timeout": 300}


def test_the_sample_plan_runs_unchanged(samples, browser, site, out):
    site.page("home", path="/")
    site.serve(CATALOGUE, path="/catalogue.html", content_type="text/html")
    # Only the port differs, since a test cannot count on having 8000.
    text = (samples / "formats/aco-plan.json").read_text().replace("http://127.0.0.1:8000", site.origin)
    report = Plan(json.loads(text)).run(browser, out)
    assert (out / "matches.txt").read_text() == "sweet pea,spring,true,false,plant,help,1180\n"
    assert Frame.open(out / "matches-settled.png").size == (1180, 760)
    assert [step["status"] for step in report.steps] == ["passed"] * 15


def test_all_fifteen_actions_have_their_effect_and_their_entry(bot, browser, site, out):
    url = site.serve(CATALOGUE, content_type="text/html")
    steps = [
        ({"action": "goto", "url": url, "waitUntil": "load"}, {"httpStatus": 200}),
        ({"action": "waitFor", "selector": "#matches", "state": "attached"}, {}),
        ({"action": "fill", "selector": "input", "value": "Émile"}, {"filled": True}),
        ({"action": "press", "key": "Tab"}, {}),
        ({"action": "selectOption", "selector": "#season", "value": {"label": "Spring"}}, {}),
        ({"action": "check", "selector": "#in-stock"}, {}),
        ({"action": "check", "selector": "#in-stock"}, {}),
        ({"action": "uncheck", "selector": "#hybrids"}, {}),
        ({"action": "hover", "selector": "text=Help"}, {}),
        ({"action": "setViewport", "width": 99, "viewport": {"width": "420", "height": 300}},
         {"viewport": {"width": 420, "height": 300}}),
        ({"action": "click", "selector": "role=button[name='Show matches']"}, {}),
        ({"action": "wait", "ms": 20}, {}),
        ({"action": "observeStable", "selector": "#matches", "intervalMs": 30, "stableMs": 100},
         {"artifact": str(out / "stable-12.png")}),
        ({"action": "assertText", "selector": "#matches", "contains": "E\u0301mile"}, {}),
        ({"action": "extractText", "selector": "#matches"},
         {"chars": 38, "artifact": str(out / "text-14.txt")}),
        ({"action": "screenshot", "fullPage": True}, {"artifact": str(out / "screenshot-15.png")}),
    ]  # fmt: skip
    heard = []
    bot.events.subscribe(heard.append)
    report = Plan({"steps": [step for step, _ in steps]}).run(bot, out)

    assert (out / "text-14.txt").read_text("utf-8") == "Émile,spring,true,false,plant,help,420\n"
    width, height = Frame.open(out / "screenshot-15.png").size
    assert 400 <= width <= 420 < 1500 < height
    assert (browser.evaluate("[innerWidth, innerHeight]"), browser.frame().size) == ([420, 300], (420, 300))
    for index, (entry, (step, more)) in enumerate(zip(report.data["steps"], steps, strict=True)):
        echoed = {key: step[key] for key in step.keys() & {"action", "selector", "url", "key", "ms", "state"}}
        assert entry | echoed | more | {"index": index, "status": "passed"} == entry
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z", entry["finishedAt"])
    assert "value" not in report.steps[2]
    assert re.fullmatch("[0-9a-f]{16}", report.steps[12]["hash"])
    assert (report.data["status"], report.data["finalUrl"]) == ("passed", url)
    assert all(path.is_file() for path in report.artifacts)
    kinds = [type(event) for event in heard if hasattr(event, "run_id")]
    assert kinds == [RunStarted, *[StepStarted, StepEnded] * 16, RunEnded]
    assert list(report.to_pandas()["action"]) == [step["action"] for step, _ in steps]


def test_a_click_waits_until_its_element_can_take_it_and_is_made_once(run, browser):
    report = run(
        f"""<button id=b disabled {box(0, 0)} onclick="clicks++">Go</button><div id=veil {box(0, 0)}></div>
        <script>clicks = 0;
        setTimeout(() => {{ b.disabled = false; setTimeout(() => veil.remove(), 300) }}, 300)
        </script><input type=checkbox {box(0, 50)} onclick="clicks += 10; return false">""",
        ("click", "#b"),
        ("check", "input"),
    )
    assert "steps[1]" in report.reason
    assert "still unchecked" in report.reason
    assert browser.evaluate("clicks") == 11


def test_options_are_chosen_by_value_label_or_index(run, browser):
    html = "<select multiple><option value=a>One<option value=b>Two<option>c<option>d</select>"
    report = run(
        html,
        ("selectOption", "select", {"value": ["a", "Two", {"index": 3}]}),
        ("selectOption", "select", {"value": "z", **SOON}),
    )
    assert browser.evaluate(
        "[...document.querySelector('select').selectedOptions].map(o => o.value)"
    ) == list("abd")
    assert "had no option 'z'" in report.reason


@pytest.mark.parametrize("state", ["hidden", "detached"])
def test_waiting_for_an_element_to_go_fails_while_it_is_there(run, state):
    html = "<p id=stays>a</p><p id=goes>b</p><script>setTimeout(() => goes.remove(), 300)</script>"
    report = run(
        html, ("waitFor", "#goes", {"state": state}), ("waitFor", "#stays", {"state": state, **SOON})
    )
    assert [step["status"] for step in report.steps] == ["passed", "failed"]


@pytest.mark.parametrize(("status", "body"), [(404, b"Not here"), (500, b"")])
def test_an_http_error_fails_the_step_that_led_to_it(run, site, status, body):
    url = site.serve(body, status=status)
    for step in {"action": "goto", "url": url}, ("click", "a"):
        report = run(f"<a href={url}>On</a>", step, {"action": "wait", "ms": 1})
        assert [each["status"] for each in report.steps] == ["failed"]
        assert f"HTTP {status}" in report.reason


def test_it_follows_a_form_but_not_a_popup_and_dismisses_dialogs(run, site, monkeypatch):
    monkeypatch.setattr("opnb.surfaces.browser.tabs._POPUP_TIMEOUT", 60)
    after = site.page("<h1>Found</h1>")
    report = run(
        f"""<h1>Start</h1><a href={after} target=_blank>More</a><form action={after}><input name=q></form>
        <button onclick="this.textContent = confirm('Sure?')">Ask</button>""",
        ("click", "a"),
        ("click", "button"),
        ("assertText", "button", {"contains": "false"}),
        ("fill", "input", {"value": "pea"}),
        {"action": "press", "key": "Enter"},
        ("assertText", "h1", {"contains": "Found"}),
    )
    assert report.ok, report.reason
    assert report.final_url == f"{after}?q=pea"
    assert ["new tab" in report.warnings[0], "Sure?" in report.warnings[1]] == [True, True]


# Seeded noise: a colour that cycled could come round again for the next screenshot.
BLINK = """<p>Words</p><canvas id=c width=9 height=9 %s></canvas><script>let n = 1; (function draw() {
const pixels = new Uint8ClampedArray(9 * 9 * 4).map(() => (n = n * 16807 %% 2147483647) %% 256);
c.getContext('2d').putImageData(new ImageData(pixels, 9), 0, 0);
requestAnimationFrame(draw) })()</script>"""


@pytest.mark.parametrize(
    ("html", "failure"),
    [(BLINK % box(50, 50, 1, 1), ""), (BLINK % box(50, 50, 9, 9), "not kept still"), ("", "still blank")],
    ids=["one pixel", "animation", "blank"],
)
def test_stability_forgives_a_pixel_but_no_animation_or_blank_page(run, out, html, failure):
    step = {"action": "observeStable", "intervalMs": 20, "stableMs": 500, "timeout": 700 if failure else 0}
    report = run(html, step)
    assert report.ok == (not failure)
    assert failure in report.reason
    assert (out / ("unstable-0.png" if failure else "stable-0.png")).is_file()


def test_one_plan_covers_the_dom_a_canvas_and_another_screen(bot, browser, site, tmp_path, out):
    Macro(click("red")).save(tmp_path / "hit.json")
    tabletop_map().save(tmp_path / "table")
    bot.map["red"] = Color((255, 0, 0), (255, 0, 0))
    url = site.page("""<canvas id=c onclick="p.textContent = 'hit'"></canvas><p id=p></p>
      <script>pen = c.getContext('2d'); pen.fillStyle = 'red'; pen.fillRect(40, 40, 30, 30)</script>""")
    steps = [
        {"action": "macro", "macro": "hit.json"},
        {"action": "macro", "macro": Macro(click("apple")).to_data(), "map": "table", "surface": "desk"},
        {"action": "assertText", "selector": "#p", "contains": "hit"},
    ]
    plan = Plan({"startUrl": url, "steps": steps}, tmp_path)
    with Tabletop(apple=[(50, 50)]) as desk:
        with pytest.raises(PlanFailed, match=r"steps\[1\]: No surface 'desk'"):
            plan.run(bot, out)
        Plan(json.loads(json.dumps(plan.to_data()))).run(bot, out, surfaces={"desk": desk})
    assert desk.clicked == ["apple"]
    assert (bot.surface, list(bot.map)) == (browser, ["red"])


@pytest.mark.parametrize("step", [{"action": "wait", "ms": 1e12}, {"action": "click", "selector": "#never"}])
def test_stop_ends_a_wait_and_still_leaves_a_report(run, bot, out, step):
    started = []
    bot.events.subscribe(lambda event: isinstance(event, StepStarted) and started.append(event))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, "x", step, timeout=1e9)
        eventually(lambda: started)
        bot.stop()
        assert isinstance(running.exception(), Stopped)
    data = json.loads((out / "session-report.json").read_text())
    assert (data["status"], data["error"]["name"], len(data["steps"])) == ("failed", "Stopped", 1)
