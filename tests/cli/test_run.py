import subprocess
import sys
from pathlib import Path

import pytest

import opnb
from opnb.cli import main
from opnb.macro import click, gained, param, repeat, wait, yield_to_planner
from tests.support.data_folder import data  # noqa: F401


def test_a_macro_runs_from_the_command_line_and_leaves_its_trace(tmp_path):
    chop = repeat(click("tree"), wait(gained("log") >= 1), times=param("logs"))
    path = opnb.Macro(chop, name="chop").save(tmp_path / "chop.json")
    options = [
        "--map",
        "grove",
        "--url",
        opnb.demo_url(speed=10),
        "--param",
        "logs=2",
        "--out",
        tmp_path / "out",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "opnb", "run", path, *options], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "chop: done" in done.stdout
    assert done.stderr.count("click") == 2
    [recorded] = (tmp_path / "out").glob("*.zip")
    assert opnb.tasks.load_trace(recorded.stem).frame(2)
    trace = opnb.Trace.load(recorded)
    assert len(opnb.Map.load("grove").find("log", list(trace.frames())[-1])) == 2


def test_sigterm_leaves_the_evidence(tmp_path):
    path = opnb.Macro(click((5, 5)), wait(600)).save(tmp_path / "long.json")
    command = [sys.executable, "-m", "opnb", "run", path, "--url=grove", "--out", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("click" in line for line in process.stderr)
        finally:
            process.terminate()
            process.communicate()
    assert process.returncode == 130
    assert sorted(each.suffix for each in (tmp_path / "out").iterdir()) == [".html", ".zip"]


def test_the_exit_code_tells_a_failure_from_a_yield(tmp_path, capsys):
    def run(step):
        return main(["run", str(opnb.Macro(step).save(tmp_path / "m.json")), "--map=grove", "--url=grove"])

    assert run(click("dismiss", timeout=0.1)) == 1
    assert "dismiss" in capsys.readouterr().err
    assert run(yield_to_planner("Your turn")) == 3
    assert "Your turn" in capsys.readouterr().err


def test_a_missing_file_is_one_line_and_no_traceback(tmp_path, capsys):
    assert main(["run", str(tmp_path / "absent.json"), "--url=grove"]) == 1
    assert capsys.readouterr().err.startswith(f"opnb: {tmp_path / 'absent.json'}: cannot be read")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("run plan.json --url=grove", "Run it with --plan"),
        ("run chop.py --url=grove", "macro.save("),
        ("run chop.json --url=grove --map=grove --out=plan.json", "another --out"),
        ("run chop.json --url=about:blank", "with --map"),
        ("tasks pause chop", "has no schedule"),
        ("tasks edit chop", "Say what to change"),
    ],
)
def test_an_ordinary_mistake_gets_advice_and_runs_nothing(line, advice, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    chop = opnb.Macro(click("tree"))
    chop.save("chop.json")
    opnb.Task("chop", chop, url="grove", map="grove").save()
    Path("plan.json").write_text('{"steps": [{"action": "click", "selector": "button"}]}')
    assert main(line.split()) == 1
    assert advice in capsys.readouterr().err
    assert opnb.history().empty
