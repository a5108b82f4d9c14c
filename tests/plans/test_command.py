import json
import re
from pathlib import Path

import psutil
import pytest

from opnb import Browser, Macro, Plan
from opnb.cli import main
from tests.support.ports import reserved_port
from tests.support.waiting import eventually


@pytest.fixture
def command(tmp_path, out, capsys):
    def command(plan, *flags):
        path = tmp_path / "plan.json"
        path.write_text(plan if isinstance(plan, str) else json.dumps(plan))
        code = main(["run", "--plan", str(path), "--out", str(out), *flags])
        return code, *capsys.readouterr()

    return command


def report_in(out):
    return json.loads((out / "session-report.json").read_text())


def test_a_pass_prints_its_summary_and_a_later_refusal_replaces_its_report(command, site, out):
    plan = {"startUrl": site.page("<p>Hi</p>"), "steps": [{"action": "extractText", "selector": "p"}]}
    code, printed, _ = command(
        plan, "--allow-local", "--engine", "browser-harness", "--trace", "--slow-mo", "5"
    )
    assert (code, json.loads(printed)) == (
        0,
        {
            "status": "passed",
            "finalUrl": plan["startUrl"],
            "artifacts": [str(out / name) for name in ("text-0.txt", "final.png", "trace.zip")],
            "report": str(out / "session-report.json"),
        },
    )
    code, printed, said = command(plan)
    assert (code, printed, report_in(out)["status"]) == (1, "", "failed")
    assert json.loads(said[said.index("{") :])["errors"][0].startswith("startUrl")


def test_a_failing_step_exits_with_1_and_an_attached_browser_lives_on(command, site, out):
    mine = site.page("mine")
    plan = {"startUrl": site.page(""), "steps": [{"action": "click", "selector": "a", "timeout": 200}]}
    with reserved_port() as port, Browser(mine, debug_port=port, capture="cdp") as browser:
        code, _, said = command(plan, "--allow", site.origin, "--cdp-endpoint", f"http://127.0.0.1:{port}")
        eventually(lambda: [tab.url for tab in browser.tabs] == [mine, plan["startUrl"]])
        listening = [
            each.laddr for each in psutil.Process(browser.pid).net_connections() if each.status == "LISTEN"
        ]
    assert (code, report_in(out)["steps"][0]["status"]) == (1, "failed")
    assert "matched nothing" in said
    assert listening == [("127.0.0.1", port)]


@pytest.mark.parametrize(
    ("plan", "said"),
    [
        ("{", "not valid JSON"),
        ({"steps": [{}]}, '"errors"'),
        ({"steps": [{"action": "wait"}] * 31}, "--max-steps"),
    ],
)
def test_a_plan_that_cannot_start_still_leaves_a_report(command, out, plan, said):
    code, _, errors = command(plan)
    assert (code, report_in(out)["status"], said in errors) == (1, "failed", True)
    assert (out / "session-report.html").is_file()


def test_a_dry_run_touches_nothing(command, site, out):
    plan = {"startUrl": f"{site.origin}/dry", "steps": [{"action": "click", "selector": "#pay"}]}
    code, printed, _ = command(plan, "--dry-run", "--allow-local")
    assert (code, len(json.loads(printed)["warnings"])) == (0, 1)
    assert command(plan, "--dry-run")[0] == 1
    assert not out.exists()
    assert "/dry" not in site.asked


def test_mistakes_on_the_command_line(command, capsys):
    assert command({"steps": []}, "--bogus")[0] == 1
    for for_macros in ["--max-seconds", "5"], ["--param", "a=1"]:
        assert command({"steps": []}, "--dry-run", *for_macros)[0] == 1
    assert command({"steps": []}, "--dry-run")[0] == 0
    assert main(["run"]) == 2
    assert "--allow-secret-fill" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        main(["run", "macro.json", "--url", "grove", "--dry-run"])


@pytest.mark.parametrize("page", ["skill/SKILL.md", "docs/plans.md"])
def test_the_plans_in_the_docs_are_valid(page):
    text = (Path(__file__).parents[2] / page).read_text("utf-8")
    blocks = [json.loads(block) for block in re.findall(r"```json\n(.*?)```", text, re.DOTALL)]
    plans = [Plan(block) for block in blocks if "save_as" not in block]
    for arguments in blocks:
        if arguments.pop("save_as", None):
            assert Macro.from_data(arguments).steps
    assert plans
    assert all(plan.dry_run().ok for plan in plans)
