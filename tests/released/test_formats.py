"""Files that released versions wrote must open whole.

Commit e124482 wrote everything in 0.1.0/, and expected.json is what that commit read back from them.
Never write these files again: add a folder for each release that changes a format.
"""

import json
import shutil
from pathlib import Path

import pytest

import opnb
from opnb import tasks
from opnb.history.writer import writer
from opnb.macro import wait
from tests.support.data_folder import data  # noqa: F401
from tests.support.painted import PaintedSurface

RELEASED = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((RELEASED / "expected.json").read_text("utf-8"))


@pytest.fixture
def folder(tmp_path):
    """A copy, whose `data` is this test's data folder."""
    return shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


def as_json(value):
    return json.loads(json.dumps(value))


def test_a_map_finds_and_reads_what_it_did(folder):
    map = opnb.Map.load(folder / "map")
    frame = map.frames["clearing"]
    assert set(map) == {*EXPECTED["matches"], "chat", "welcome"}
    for label, boxes in EXPECTED["matches"].items():
        assert sorted(list(match.box) for match in map.find(label, frame)) == sorted(boxes), label
    assert map.text("chat").read(frame) == EXPECTED["chat"]
    assert [match.text for match in map.find("welcome", frame)] == ["Welcome"]
    assert map.check()


def test_a_map_keeps_every_line_and_file_when_it_is_edited(folder):
    before = (folder / "map/map.yaml").read_text("utf-8").splitlines()
    opnb.Map.load(folder / "map")["new"] = (1, 2, 3, 4)
    after = (folder / "map/map.yaml").read_text("utf-8").splitlines()
    assert [line for line in before if line not in after] == []
    assert all((folder / file.relative_to(RELEASED)).exists() for file in (RELEASED / "map").rglob("*"))


def test_a_font_loads_by_itself(folder):
    stored = json.loads((folder / "map/chat.font.json").read_text("utf-8"))
    frame = opnb.Map.load(folder / "map").frames["clearing"]
    assert opnb.Text(font=opnb.Font.from_data(stored)).read(frame, (4, 566, 960, 126)) == EXPECTED["chat"]


def test_a_macro_with_every_step_is_the_one_that_its_python_makes(folder):
    names = {}
    exec(EXPECTED["python"], names)
    macro = opnb.Macro.load(folder / "macro.json")
    assert macro == names["every_step"]
    assert macro.to_data() == json.loads((folder / "macro.json").read_text("utf-8"))


def test_a_trace_has_its_rows_and_frames(folder):
    trace = opnb.Trace.load(folder / "trace.zip")
    rows = [[row.number, row.action, row.target, row.point, len(row.matches), row.error] for row in trace]
    assert as_json(rows) == EXPECTED["trace"]
    assert trace.frame(2).same_pixels(opnb.Map.load(folder / "map").frames["clearing"])


def test_a_task_file_has_its_tasks(folder):
    read = tasks.read_tasks(folder / "tasks.json", trust=True)
    assert as_json({task.id: task.to_data() for task in read}) == EXPECTED["tasks"]


def test_the_database_has_its_tasks_runs_and_traces_and_takes_more(folder):
    assert as_json({task.id: task.to_data() for task in tasks.saved()}) == EXPECTED["tasks"]
    with PaintedSurface() as surface:
        opnb.Task("New", wait(0)).save().run(opnb.Controller(surface))
    writer.flush()
    rows = opnb.history()[["id", "kind", "name", "status", "steps", "task", "conversation"]].values.tolist()
    assert (rows[0][2], rows[1:]) == ("New", EXPECTED["runs"])
    for id, actions in EXPECTED["steps"].items():
        assert [row.action for row in tasks.load_trace(id)] == actions
    assert tasks.load_trace(rows[-1][0]).frame(2)


def test_a_conversation_reopens(folder):
    def script(prompt):
        yield "Hello."

    with PaintedSurface() as surface:
        agent = opnb.Agent(script, opnb.Controller(surface), conversation="garden")
    assert [[message.role, message.text] for message in agent.conversation.messages] == EXPECTED["messages"]
