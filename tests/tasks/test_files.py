import json

import pytest

from opnb import BadFile, Task, tasks
from opnb.macro import wait
from opnb.tasks import files

TIDES = {
    "name": "Marées",
    "prompt": "Read the tides.",
    "sites": ["tides.example"],
    "bot": "claude-b",
    "model": "haiku",
    "effort": "low",
    "start_url": "https://tides.example/",
    "schedule": "5/15 6-18/6 * * 1-5",
    "created": "2026-01-02T03:04:05Z",
    "last_run": None,
}


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "tasks.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return write


def test_operators_own_file_imports(samples):
    seeds, second, tides = tasks.import_tasks(samples / "formats" / "operator-tasks.json")
    assert [task.driver for task in (tides, seeds, second)] == ["claude", "codex", "claude"]
    assert (second.id, list(seeds.variables)) == ("find-seeds-2", ["plant", "top price"])
    assert (tides.paused, tides.next_run, tides.last_run.timestamp()) == (True, None, 1773383702)


def test_bots_become_drivers_and_schedules_start_paused(write):
    bots = "claude-a", "claude-b", "gpt", "gemma", ""
    added = tasks.import_tasks(
        write({"tasks": {f"t{n}": TIDES | {"bot": bot} for n, bot in enumerate(bots)}})
    )
    assert [task.driver for task in added] == ["claude", "claude", "codex", "gemini", ""]
    assert {(task.schedule, task.paused) for task in added} == {("5 6-18/6 * * 1-5", True)}
    assert tasks.scheduler.tick(added[0].next_runs()[0].timestamp()) == []
    assert added[0].unpause().next_run


def test_a_file_as_people_save_it_gives_the_same_tasks(write):
    clean = tasks.read_tasks(write({"tasks": {"tides": TIDES}}))
    typed = TIDES | {"bot": " Claude-B", "sites": "tides.example, ", "model": "Haiku", "effort": "LOW"}
    typed["task"] = typed.pop("prompt") + "\r\n"
    text = json.dumps(
        {"Tasks": {"tides": {k.title(): v for k, v in typed.items()}}}, indent=1, ensure_ascii=False
    )
    for encoding in "utf-8-sig", "utf-16":
        assert tasks.read_tasks(write(text.replace("\n", "\r\n").encode(encoding))) == clean


def test_the_order_of_keys_and_a_quoted_format_change_nothing(write):
    a, b = {"a": {"name": "A", "prompt": "Go"}}, {"b": {"name": "B", "prompt": "Go"}}
    clean = tasks.read_tasks(write({"format": 1, "tasks": a | b}))
    assert tasks.read_tasks(write({"tasks": b | a, "format": "1"})) == clean


def test_importing_twice_adds_nothing_and_replaces_nothing(write):
    mine = Task("Tides", "Mine").save()
    path = write({"tasks": {"tides": TIDES}})
    [added] = tasks.import_tasks(path)
    edited = added.edit(job="Changed since").save()
    assert tasks.import_tasks(path) == []
    assert tasks.saved() == [edited, mine]
    assert added.id == "tides-2"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not valid JSON"),
        (b'{"tasks": {\n"a": }', "line 2"),
        (b'{"tasks": {"a": {}, "a": {}}}', "appears twice"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"tasks": "\xe9"}', "UTF-8"),
        ([], "not a task file"),
        ({"format": 2, "tasks": {}, "more": 1}, "Upgrade opnb"),
        ({"tasks": dict.fromkeys(map(str, range(files.MAX_TASKS + 1)))}, "limit"),
        ({"tasks": {"good": TIDES, "bad": TIDES | {"shedule": ""}}}, "tasks.bad: .*Did you mean 'schedule'"),
        ({"tasks": {"bad": TIDES | {"schedule": "61 * * * *"}}}, "bad minute"),
        ({"tasks": {"bad": TIDES | {"prompt": "{{x}}"}}}, "nobody to ask"),
        ({"tasks": {"bad": TIDES | {"name": " "}}}, "name"),
        ({"tasks": {"bad": TIDES | {"created": "yesterday"}}}, "not a time"),
        ({"format": 1, "tasks": {"a": {"name": "A", "prompt": "B", "allow": ["localhost"]}}}, "cannot grant"),
        ({"format": 1, "tasks": {"a": {"name": "A", "prompt": "B", "sandbox": "xterm"}}}, "cannot grant"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_imports_nothing(write, content, words):
    with pytest.raises(BadFile, match=words):
        tasks.import_tasks(write(content))
    assert tasks.saved() == []


@pytest.mark.parametrize("content", [b"{broken", {"tasks": {"tides": TIDES}}])
def test_an_export_replaces_only_an_export(write, content):
    Task("A", wait(1)).save()
    before = (path := write(content)).read_bytes()
    with pytest.raises(BadFile):
        tasks.export_tasks(path)
    assert path.read_bytes() == before
