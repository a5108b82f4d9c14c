import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# What a user who has tried the tutorials has lying in the checkout.
LEFTOVERS = [
    "maps/my-grove/map.yaml",
    "notebooks/Untitled.ipynb",
    "notebooks/.ipynb_checkpoints/01-quickstart-checkpoint.ipynb",
    "notebooks/my-profile/Default/Cookies",
    "notebooks/bots/__pycache__/mines.cpython-311.pyc",
    "notebooks/node_modules/chess.js/package.json",
    "opnb/__pycache__/__init__.cpython-311.pyc",
]


def output(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Repository:
    """The working tree, uncommitted edits included, as a git repository somewhere else."""

    def __init__(self, folder):
        self.folder = folder
        listed = output("git", "ls-files", "-z", cwd=ROOT)
        listed += output("git", "ls-files", "-z", "--others", "--exclude-standard", "opnb", cwd=ROOT)
        self.files = [name for name in listed.split("\0") if (ROOT / name).is_file()]
        for name in self.files + LEFTOVERS:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name in self.files:
            shutil.copy(ROOT / name, folder / name)
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        for command in (["init"], ["add", "."], ["commit", "--message=Snapshot"]):
            output("git", *settings, *command, cwd=folder)
        for name in LEFTOVERS:
            (folder / name).write_text("left over")

    def uv(self, *arguments):
        pins = ["--build-constraints", "constraints.txt"] if arguments[0] != "venv" else []
        output(sys.executable, "-m", "uv", *arguments, *pins, cwd=self.folder)

    def install(self, requirement, environment):
        self.uv("venv", "--python", sys.executable, environment)
        self.uv("pip", "install", "--python", environment, "--constraints", "constraints.txt", requirement)


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="session")
def wheel(repository):
    repository.uv("build", "--wheel", "--python", sys.executable)
    return next(repository.folder.glob("dist/*.whl"))
