import subprocess
import sys
from pathlib import Path

from opnb import history, tasks
from opnb.history.database import reading


def test_sigkill_loses_no_saved_task_and_fires_none_twice(tmp_path, full):
    rounds = 100 if full else 8
    command = [sys.executable, "-m", "tests.support.task_worker", tmp_path, str(rounds)]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    saved, fired, opened = (
        (tmp_path / name).read_text().splitlines() for name in ("saved", "fired", "opened")
    )

    kept = {task.id: task for task in tasks.saved()}
    assert len(saved) >= rounds
    assert all(kept[id].job == f"Prompt of {kept[id].name}" for id in saved)

    runs = history(None).query("status not in ['missed', 'skipped']")
    assert len(set(fired)) == len(fired) >= rounds
    assert len(opened) <= len(fired) <= len(runs)
    assert not runs.duplicated(["task", "due"]).any()
    assert "interrupted" in set(runs.status) <= {"done", "interrupted"}
    with reading() as db:
        assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
