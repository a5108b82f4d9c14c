import inspect
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import opnb
from opnb import BadArgument, Macro, Plan, Task, tasks
from opnb.history.database import writing
from opnb.macro import click, param, press, repeat, type_text, visible, wait
from opnb.tasks.task import with_id


def fill(selector="#a", value="x"):
    return Plan({"steps": [{"action": "fill", "selector": selector, "value": value}]})


@pytest.mark.parametrize(
    "task",
    [
        Task("Été", "Find {{it}}", driver="claude", sites="a.example, b.example", macros=[Macro(wait(1))]),
        Task(
            "Chop", repeat(click("tree"), times=param("n", 2)), url="grove", map="grove", schedule="0 9 * * *"
        ),
        Task("Fill", fill(), allow=["localhost:8000"], allow_risky_actions=True, size=(800, 600)),
        Task("Sum", press("1"), sandbox="xcalc -rpn", share="~", network=True),
    ],
    ids=lambda task: task.name,
)
def test_a_task_comes_back_whole_from_the_database_a_file_and_a_pickle(task, tmp_path):
    saved = task.save()
    assert Task.load(saved.id) == Task.load(task.name.upper()) == saved
    assert saved.to_data() == task.to_data() == pickle.loads(pickle.dumps(task)).to_data()
    path = tasks.export_tasks(tmp_path / "tasks.json")
    saved.delete()
    [back] = tasks.import_tasks(path, trust=True)
    assert (back.id, back.edit(paused=False).to_data()) == (saved.id, task.to_data())


def test_ids_are_slugs_that_outlast_a_rename():
    names = "Find seeds", "Find seeds!", " find--SEEDS ", "種", "茶"
    ids = [Task(name, "Look").save().id for name in names]
    assert ids == ["find-seeds", "find-seeds-2", "find-seeds-3", "task", "task-2"]
    assert Task.load("find-seeds").edit(name="Buy bulbs").save().id == "find-seeds"
    assert len(tasks.saved().to_pandas()) == 5


def test_saving_again_neither_doubles_nor_loses_a_task():
    first = Task("Tides", "Read them", driver="claude", schedule="0 9 * * *").save()
    assert Task("Tides", "Read them", driver="claude", schedule="0 9 * * *").save() == first
    with pytest.raises(tasks.NameTaken):
        Task("tides", "Something else").save()
    with pytest.raises(tasks.NameTaken):
        Task("Other", "Look").save().edit(name="Tides").save()
    assert Task("Tides", "Something else").save(replace=True).id == first.id
    assert [task.job for task in tasks.saved()] == ["Look", "Something else"]


def test_an_old_copy_cannot_harm_the_task_that_took_its_id():
    old = Task("Tides", "Old").save()
    old.delete()
    new = Task("Tides!", "New").save()
    old.delete()
    assert old.save(replace=True).id != new.id == old.id
    assert with_id(new.id) == new


def test_an_old_copy_undoes_nothing_that_was_saved_since():
    old = Task("Rest", wait(0), schedule="0 9 * * *").save()
    old.pause().edit(url="grove").save()
    new = old.edit(max_seconds=60).save()
    assert (new.paused, new.url, new.max_seconds) == (True, "grove", 60)
    assert old.save() == new
    assert not old.edit(paused=False).save().paused
    assert old.save(replace=True) == old


def test_the_second_of_two_edits_to_one_field_is_refused():
    Task("Rest", wait(0), schedule="0 9 * * *").save()
    first, second = Task.load("rest"), Task.load("rest")
    first.edit(max_steps=5).save()
    with pytest.raises(tasks.TaskChanged, match=r"max_steps .* changed elsewhere, to 5"):
        second.edit(max_steps=9, max_seconds=3).save()
    assert (Task.load("rest").max_steps, Task.load("rest").max_seconds) == (5, None)
    assert second.edit(max_steps=5).save().max_steps == 5
    # A cell that is changed and run again edits the same copy, and is in conflict with nobody.
    assert first.edit(max_steps=7).save().max_steps == 7


def test_a_form_left_open_cannot_undo_a_pause():
    form = Task("Rest", wait(0), schedule="0 9 * * *").save()
    Task.load("rest").pause()
    with pytest.raises(tasks.TaskChanged, match="paused"):
        form.edit(paused=False, max_steps=3).save()
    assert Task.load("rest").paused


def test_an_old_copy_does_not_bring_back_a_deleted_task():
    old = Task("Rest", wait(0), schedule="0 9 * * *").save()
    Task.load("rest").delete()
    for copy in old, old.edit(max_seconds=3):
        with pytest.raises(tasks.TaskChanged, match="deleted"):
            copy.save()
    assert tasks.saved() == []


def test_a_new_task_does_not_inherit_the_runs_of_a_deleted_namesake(bot, tmp_path):
    old = Task("Rest", wait(0)).save()
    old.run(bot)
    tasks.export_tasks(tmp_path / "tasks.json")
    old.delete()
    for make in (
        Task("Rest", wait(0.01)).save,
        lambda: tasks.import_tasks(tmp_path / "tasks.json", trust=True)[0],
    ):
        new = make()
        assert (len(opnb.history(task=new.id)), list(opnb.history().task)) == (0, [old.id])
        new.delete()


def test_an_unsaved_map_is_copied_only_when_its_task_is_saved(bot, data):
    bot.map["spot"] = (10, 10, 20, 20)
    task = Task.on(bot, "Spot", click("spot")).edit(max_steps=5)
    del bot.map["spot"]
    assert task.run(bot).ok
    assert not (data / "maps").exists()
    assert "spot" in opnb.Map.load(task.save().map)


def test_a_name_that_is_another_tasks_id_leads_to_neither():
    Task("report", "Old").save().edit(name="report 2025").save()
    Task("report", "New").save()
    for look_up in Task.load, lambda word: opnb.history(task=word):
        with pytest.raises(BadArgument, match="Give 'report-2' for the first, or 'report 2025' for"):
            look_up("report")
    assert [Task.load(word).job for word in ("report-2", "report 2025")] == ["New", "Old"]
    assert with_id("report").job == "Old"


def test_one_unreadable_task_hides_no_other(caplog):
    Task("A", "Look").save(), Task("B", "Look").save()
    with writing() as db:
        db.execute("""UPDATE tasks SET data = '{"macro": {"format": 9}}' WHERE id = 'a'""")
    assert [task.id for task in tasks.saved()] == ["b"]
    assert "Upgrade opnb" in caplog.text


def test_a_map_is_found_from_any_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    opnb.Map("mine")["red"] = opnb.Color((200, 0, 0), (255, 9, 9))
    Task("Red", Macro(click("red"), map="mine")).save()
    inner = Macro(click("red"), map="mine")
    steps = [
        {"action": "macro", "macro": inner},
        {"action": "macro", "macro": Macro(click("red")), "map": "mine"},
    ]
    Task("Plan", Plan({"steps": steps})).save()
    Task("Prompt", "Look", macros={"red": inner}).save()
    monkeypatch.chdir("/")
    assert Task.load("plan").job.dry_run().ok
    assert "red" in opnb.Map.load(Task.load("prompt").macros[0].root.map)
    assert "red" in opnb.Map.load(Task.load("red").map)
    with pytest.raises(opnb.BadFile, match="no map"):
        Task("Lost", click("red"), map="mine").save()


def test_a_new_macro_brings_its_own_map_unless_one_was_chosen():
    first, second = (Macro(wait(0), map=name) for name in ("grove", "lichess"))
    assert Task("A", first).edit(job=second).map == Task("B", second).map != Task("C", first).map
    assert Task("D", first, map="openrsc").edit(job=second).map == Task("E", second, map="openrsc").map


def test_a_task_keeps_the_operator_file_that_its_map_came_from(bot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lichess.yaml").write_text("game: mine\nviewport: [320, 200]\nregions: {own: [1, 1, 9, 9]}")
    bot.map = opnb.Map.load("lichess.yaml")
    assert list(opnb.Map.load(Task.on(bot, "Mine", click("own")).map)) == ["own"]


def test_a_task_takes_macros_and_secrets_as_an_agent_does():
    task = Task("A", "Look {{n}}", macros=Macro(wait(0)), secrets=[opnb.Secret("pin"), "word"])
    assert (len(task.macros), task.secrets) == (1, ("pin", "word"))
    assert task.filled({"n": np.int64(3)})[0] == "Look 3"


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda task: task.run(None, "kale"), "variables is a dict"),
        (lambda task: task.run(plant="kale"), "variables={'plant'"),
        (lambda task: tasks.export_tasks("never.json", [task.name]), "Task.load"),
        (tasks.load_trace, "a run's id"),
        (lambda task: task.next_runs(-1), "from 0 up"),
    ],
)
def test_a_wrong_argument_is_named(mistake, words):
    with pytest.raises(BadArgument, match=words):
        mistake(Task("Rest", wait(0), schedule="0 9 * * *"))


def test_a_task_made_on_a_controller_keeps_its_unsaved_map_and_its_watchers(bot, opened):
    bot.map["black"] = opnb.Color((0, 0, 0), (9, 9, 9))
    bot.surface.paint(np.full((200, 320, 3), 255, np.uint8))
    bot.watch(visible("black"), "yield")
    task = Task.on(bot, "Wait", wait(0.01)).save()
    assert bot.map.folder is None
    assert task.run(bot).ok
    assert task.run().status == "yielded"


@pytest.mark.parametrize(
    ("job", "fields", "words"),
    [
        ("  ", {}, "not blank"),
        ("Look", {"shedule": "* * * * *"}, "Did you mean 'schedule'"),
        ("Find {{plant}}", {"schedule": "0 9 * * *"}, "nobody to ask for plant"),
        (click(param("where")), {"schedule": "0 9 * * *"}, "nobody to ask for where"),
        ("Look", {"schedule": "0 9 * * *", "desktop": True}, "never drives the real desktop"),
        ("Look", {"schedule": "0 9 * * *", "timezone": "Europe/Pariss"}, "Europe/Paris"),
        ("Look", {"url": "example.com", "sandbox": "xterm"}, "one surface"),
        (wait(1), {"driver": "claude"}, "this is a macro"),
        ("Look", {"url": "https://{{host}}/"}, "after the host"),
        ("Look", {"url": "https://example.com{{rest}}"}, "after the host"),
        (fill(selector="#{{id}}"), {}, "in quotes"),
    ],
)
def test_a_mistake_is_named(job, fields, words):
    with pytest.raises(BadArgument, match=words):
        Task("Name", job, **fields)


def test_variables_are_read_as_operator_reads_them():
    task = Task("A", "{{plant}} {{top price }} {{Plant}} {{ plain }} {{plant}}")
    assert list(task.variables) == ["plant", "top price", "Plant"]
    job, _ = task.filled({"plant": " {{Plant}} ", "top price": 3, "Plant": r"\1"})
    assert job == r"{{Plant}} 3 \1 {{ plain }} {{Plant}}"
    with pytest.raises(tasks.MissingVariables) as missing:
        task.start(None, {"plant": "  ", "Plant": "x"})
    assert missing.value.names == ["plant", "top price"]
    with pytest.raises(BadArgument, match="Did you mean 'top price'"):
        task.start(None, {"top prize": 1})


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1).map(lambda text: f"<{text}>"))
def test_a_value_stays_text_in_a_macro_and_a_plan(value):
    macro, _ = Task("A", Macro(type_text("a {{x}}"), type_text(param("y")))).filled({"x": value, "y": value})
    assert macro == Macro(type_text(f"a {value}"), type_text(value))
    assert Task("B", fill(value="{{x}}")).filled({"x": value})[0] == fill(value=value)


def test_a_value_cannot_leave_its_place():
    task = Task("A", "Look", url="https://example.com/{{x}}?q={{x}}")
    assert task.filled({"x": "../a&b=#"})[1] == "https://example.com/..%2Fa%26b%3D%23?q=..%2Fa%26b%3D%23"
    for refused, value in [
        (task, ".."),
        (Task("B", fill(selector='text="{{x}}"')), 'a" >> #delete'),
        (Task("C", type_text("{{x}}")), "one\ntwo"),
        (Task("D", type_text(param("x"))), {"secret": "HOME"}),
    ]:
        with pytest.raises(BadArgument, match="variable 'x'"):
            refused.filled({"x": value})


def test_a_misspelt_driver_is_refused_when_the_task_is_saved():
    with pytest.raises(BadArgument, match="Did you mean 'claude'"):
        Task("Look", "Look", driver="cluade").save()


def test_a_schedule_that_could_only_fail_is_refused():
    with pytest.raises(BadArgument, match="needs a driver"):
        Task("Look", "Look", schedule="0 9 * * *").save()
    with pytest.raises(opnb.Error, match="tree"):
        Task("Chop", click("tree"), url="grove", schedule="0 9 * * *").save()
    plan = Plan({"steps": [{"action": "macro", "macro": Macro(click("tree"))}]})
    with pytest.raises(opnb.Error, match="tree"):
        Task("Chop", plan, schedule="0 9 * * *").save()


def test_a_model_server_stays_with_its_driver_and_comes_from_no_untrusted_file(tmp_path):
    task = Task("Look", "Look", driver="local", model="mine", base_url="http://127.0.0.1:1/v1")
    assert task.edit(driver="openai").to_data() == {"name": "Look", "prompt": "Look", "driver": "openai"}
    with pytest.raises(opnb.BadFile, match="base_url: A file cannot grant"):
        tasks.read_tasks(tasks.export_tasks(tmp_path / "tasks.json", [task]))


def test_its_help_shows_how_to_make_one():
    assert list(inspect.signature(Task).parameters) == ["name", "job", "fields"]
