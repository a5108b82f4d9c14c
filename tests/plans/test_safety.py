"""What a plan is kept from doing, and what its evidence holds and leaves out."""

import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from opnb import BadFile, Browser, Controller, Frame, Macro, Plan, Secret, Stopped, Toolbox
from opnb.core.events import Acted, RunEnded
from opnb.core.secrets import redact
from opnb.macro import click, type_text, wait
from tests.support.painted import PaintedSurface
from tests.support.site import Site, box
from tests.support.waiting import eventually

COUNT = "<script>clicks = 0; onclick = event => { clicks++; event.preventDefault() }</script>"
ENTER = {"action": "press", "key": "Enter"}


def test_risk_is_judged_from_the_element_and_not_from_the_plans_wording(run, browser):
    html = f"<a href=# id=delete>Best sellers</a><button id=mistake>Look</button><p id=buy>Pay</p>{COUNT}"
    report = run(
        html, ("click", "#delete"), ("click", "#mistake"), ("extractText", "#buy"), ("hover", "#buy")
    )
    assert (report.ok, report.warnings, browser.evaluate("clicks")) == (True, [], 2)


@pytest.mark.parametrize(
    ("html", "steps"),
    [
        ("<button id=next>Pay now</button>", [("click", "#next", {"label": "Continue"})]),
        ("<form><input><button>Delete</button></form>", [("fill", "input", {"value": "x"}), ENTER]),
        (f"<button id=deleteRow {box(0, 0)}></button>", [("click", "#deleteRow")]),
        (f"<button {box(0, 0)}>Buy</button>", [{"action": "macro", "macro": Macro(click((9, 9)))}]),
    ],
    ids=["neutral selector", "Enter in a form", "wordless icon", "macro"],
)
def test_a_risky_action_is_blocked_unless_it_is_allowed(run, browser, html, steps):
    report = run(html + COUNT, *steps)
    assert "--allow-risky-actions" in report.reason
    assert browser.evaluate("clicks") == 0
    report = run(html + COUNT, *steps, allow_risky_actions=True)
    assert (report.ok, len(report.warnings), browser.evaluate("clicks")) == (True, 1, 1)


@pytest.mark.parametrize(
    ("field", "step"),
    [
        ("<input type=password>", ("fill", "input", {"value": "hunter22"})),
        ("<input name=apiKey>", ("fill", "input", {"value": "hunter22"})),
        ("<label>Card number <input></label>", ("fill", "label", {"value": "hunter22"})),
        ("<input type=password>", {"action": "press", "key": "h"}),
        ("<input type=password>", {"action": "macro", "macro": Macro(type_text("hunter22"))}),
    ],
)
def test_a_secret_field_is_known_by_what_it_is(run, browser, field, step):
    report = run(field, ("click", "input"), step)
    assert [each["status"] for each in report.steps] == ["passed", "failed"]
    assert "--allow-secret-fill" in report.reason
    assert browser.evaluate("document.querySelector('input').value") == ""


def test_an_allowed_secret_is_entered_but_written_nowhere(run, site, bot, out, monkeypatch):
    monkeypatch.setenv("SHOP_PIN", "zq81zq")
    heard = []
    bot.events.subscribe(heard.append)
    after = site.page(
        "<p id=p></p><script>p.append(...new URLSearchParams(location.search).values())</script>"
    )
    report = run(
        f"<form action={after}><input name=a type=password><input name=b {box(0, 50)}>"
        "<button>Go</button></form>",
        ("fill", "[name=a]", {"value": "xk7 &é<xk7"}),
        ("fill", "[name=b]", {"value": {"secret": "shop_pin"}}),
        {"action": "screenshot", "name": "form.png"},
        ("click", "button"),
        ("extractText", "p", {"name": "echo.txt"}),
        ("assertText", "p", {"contains": "nothing"}),
        allow_secret_fill=True,
        trace=True,
    )
    assert any("a=xk7+%26%C3%A9%3Cxk7&b=zq81zq" in path for path in site.asked)
    assert (out / "echo.txt").read_text() == "<secret><shop_pin>\n"
    assert tuple(Frame.open(out / "form.png").pixels[65, 10]) == (255, 0, 255)
    assert report.artifacts[-1].name == "trace.zip"
    with zipfile.ZipFile(out / "trace.zip") as trace:
        written = [trace.read(name) for name in trace.namelist() if not name.endswith("jpeg")]
    written += [path.read_bytes() for path in out.iterdir()] + [repr(heard).encode()]
    assert not any(secret in content for content in written for secret in (b"xk7 &", b"xk7+%26", b"zq81zq"))


def test_a_password_that_a_macro_spells_out_is_not_reported(run, out):
    report = run(
        "<input type=password>",
        ("click", "input"),
        {"action": "macro", "macro": Macro(type_text("hunter22"))},
    )
    assert "type_text" in report.reason
    assert not any(b"hunter22" in path.read_bytes() for path in out.iterdir())


def test_a_password_or_key_in_an_address_is_not_written(run, site, out):
    url = site.page("In").replace("://", "://ada:zq81zq@") + "?key=sk-" + "zq81" * 6
    assert run("", {"action": "goto", "url": url}, trace=True).ok
    with zipfile.ZipFile(out / "trace.zip") as trace:
        written = [*map(trace.read, trace.namelist()), *map(Path.read_bytes, out.iterdir())]
    assert not any(b"zq81zq" in content for content in written)


def test_run_on_a_screen_it_is_seen_and_stopped_by_that_screens_controller(browser, bot, out):
    plan = Plan({"steps": [{"action": "macro", "macro": Macro(wait(600)), "surface": "desk"}]})
    heard = []
    bot.events.subscribe(heard.append)
    with PaintedSurface() as desk, ThreadPoolExecutor() as pool:
        running = pool.submit(plan.run, browser, out, surfaces={"desk": desk})
        eventually(lambda: desk.inspectors or running.done())
        bot.stop()
        assert isinstance(running.exception(120), Stopped)
    assert [event.status for event in heard if isinstance(event, RunEnded)] == ["stopped"]


def test_a_short_value_that_looks_secret_is_masked_only_while_its_plan_runs(run):
    fill = {"action": "fill", "selector": "#cvv", "value": "q7z"}
    assert not Plan({"steps": [fill]}).dry_run().ok
    assert redact("q7z") == "q7z"
    report = run(
        "<input id=cvv><p>q7z</p>", fill, ("assertText", "p", {"contains": "x"}), allow_secret_fill=True
    )
    assert ("It says '<secret>'" in report.reason, redact("q7z")) == (True, "q7z")


def test_a_secret_that_is_part_of_a_host_does_not_put_it_out_of_reach(run, bot, site, monkeypatch):
    monkeypatch.setenv("SHOP_USER", port := site.origin.rpartition(":")[2])
    Secret("shop_user").reveal()
    heard = []
    bot.events.subscribe(heard.append)
    assert run("<p>Hi</p>", ("click", "p")).ok
    assert [port in event.detail for event in heard if isinstance(event, Acted)] == [False, False]


def test_a_secret_by_name_needs_allowing_in_a_macro_too(run):
    report = run("", {"action": "macro", "macro": Macro(type_text(Secret("absent")))})
    assert (report.steps, report.data["error"]["name"]) == ([], "PlanRefused")


def test_private_addresses_are_blocked_wherever_they_turn_up(run, site):
    with closing(Site()) as private:
        url = private.page("private")
        bounce = {"action": "goto", "url": site.serve(b"", status=302, location=url)}
        for step in bounce, ("click", "a"), {"action": "goto", "url": url}:
            assert "--allow-local" in run(f"<a href={url}>On</a>", step).reason
        report = run(f"<img src={url}><iframe src={url}></iframe>", bounce | {"url": site.page("")})
        assert report.ok
        assert private.asked == []
        assert run("", bounce, allow_local=True).final_url == url
        assert "sites of this task" in run("", allow_local=True, sites=["shop.test"]).reason


def test_the_failing_step_is_reported_with_its_screenshot(run, out):
    report = run(
        "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
        ("extractText", "p"),
        ("assertText", "p", {"contains": "Welcome"}),
        {"action": "screenshot"},
    )
    failed = report.data["steps"][-1]
    assert (failed["index"], failed["status"], failed["contains"]) == (1, "failed", "Welcome")
    assert failed["screenshot"] in report.data["artifacts"]
    assert Frame.open(failed["screenshot"]).size == (480, 320)
    assert report.data["error"]["message"].startswith("steps[1] (assertText)")
    page = report.html.read_text()
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "src='data:image/png;base64," in page


def test_artifacts_stay_in_their_folder(run, out, tmp_path):
    out.mkdir()
    (out / "link.txt").symlink_to(outside := tmp_path / "outside.txt")
    names = ["../../up é.txt", str(outside), "..", "Session-Report.json", "link.txt", "x" * 300]
    report = run("<p>Hi</p>", *(("extractText", "p", {"name": name}) for name in names))
    saved = [Path(step["artifact"]) for step in report.steps]
    assert {path.resolve().parent for path in saved} == {out}
    assert [path.name for path in saved[2:]] == [
        "text-2.txt",
        "step-Session-Report.json",
        "link.txt",
        "x" * 120,
    ]
    assert list(tmp_path.iterdir()) == [out]


def test_no_file_of_the_users_and_no_other_artifact_is_replaced(run, out):
    def extract(*names):
        report = run("<p>Hi</p>", *(("extractText", "p", {"name": name}) for name in names), trace=True)
        return [path.name for path in report.artifacts]

    out.mkdir()
    for name in (mine := ["notes.txt", "final.png", "trace.zip"]):
        (out / name).write_text("mine")
    names = "notes.txt", "цена.txt", "склад.txt", "A.txt", "a.txt", "★.txt", "nul"
    saved = ["notes-2.txt", "цена.txt", "склад.txt", "A.txt", "a-2.txt", "text-5.txt", "step-nul"]
    assert extract(*names) == [*saved, "final-2.png", "trace-2.zip"]
    extract("other.txt")
    (out / "цена.txt").write_text("mine")
    assert extract(*names[:3])[:3] == ["notes-2.txt", "цена-2.txt", "склад.txt"]
    assert {(out / name).read_text() for name in [*mine, "цена.txt"]} == {"mine"}


@pytest.mark.parametrize("name", ["session-report.json", "session-report.html"])
def test_a_file_that_only_has_a_reports_name_is_left_alone(run, out, name):
    out.mkdir()
    (out / name).write_text("[1]")
    with pytest.raises(BadFile, match="not a plan's report"):
        run("")
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [(name, "[1]")]


def test_a_secret_from_before_the_plan_is_in_no_address_report_or_trace(site, out, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "zq81@zq!")
    echo = "history.replaceState(0, 0, '?q=' + encodeURIComponent(value)); document.title = btoa(value)"
    with Browser(site.page(f'<input autofocus oninput="{echo}">'), size=(320, 200)) as browser:
        browser.click(20, 10)
        browser.type(Secret("shop_key"))
        eventually(lambda: browser.url.endswith("?q=<shop_key>") and browser.title == "<shop_key>")
        Plan({"steps": [{"action": "hover", "selector": "input"}]}).run(browser, out, trace=True)
    with zipfile.ZipFile(out / "trace.zip") as trace:
        assert "<shop_key>" in repr([json.loads(line) for line in trace.read("trace.trace").splitlines()])
        assert not any(name.endswith(".jpeg") for name in trace.namelist())
        written = [*map(trace.read, trace.namelist()), *map(Path.read_bytes, out.iterdir())]
    assert not any(b"zq81" in content for content in written)


def test_an_attached_browser_is_driven_only_once_the_user_allows_it(site, out, port):
    plan = Plan({"steps": [{"action": "click", "selector": "p"}]})
    with Browser(page := site.page(f"<p>Hi</p>{COUNT}"), debug_port=port, capture="cdp"):
        for allowed in False, True:
            with Browser(page, cdp_url=f"http://127.0.0.1:{port}", allow_agents=allowed) as attached:
                report = plan.run(attached, out, check=False)
                with Toolbox(Controller(attached)) as tools:
                    result = tools.call("computer", {"action": "left_click", "coordinate": [9, 25]})
                assert ["allow_agents" in each for each in (report.reason, result.text)] == [not allowed] * 2
                assert attached.evaluate("clicks") == 2 * allowed
