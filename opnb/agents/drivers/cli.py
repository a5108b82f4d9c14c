"""What the vendors' CLIs share: each turn is one process, which reaches the tools over MCP."""

import os
import re
import shutil
import subprocess
from abc import abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from opnb.agents.drivers.driver import Driver, DriverError, DriverInfo, SessionLost
from opnb.agents.drivers.process import Process
from opnb.agents.drivers.turn import Turn
from opnb.core.errors import BadArgument
from opnb.core.secrets import redact
from opnb.history.database import private_folder

if TYPE_CHECKING:
    from opnb.agents.server import Server

Json: TypeAlias = dict[str, Any]

SEARCH_PATH = "OPNB_AGENT_PATH"
TOKEN = "OPNB_TOKEN"
TOOL_SECONDS = 24 * 3600
"""A call lasts as long as a macro, an approval or a person's turn does. opnb's own budgets bound it."""
_ASK_SECONDS = 30
_LOGINS = ("ANTHROPIC_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY")
"""Voice and the API drivers mask their keys, and a CLI may need the very same one."""
_ESCAPED = "(A backslash was put before each at sign above. It is no part of the text, so never type it.)"


@dataclass
class Launch:
    """One process of a CLI. `finished` and `failure` are what it has said of its turn."""

    turn: Turn
    program: str
    folder: Path
    server: "Server"
    environment: dict[str, str]
    began: bool = False
    finished: bool = False
    failure: str = ""
    usage: dict[str, int] = field(default_factory=dict)

    @property
    def private(self) -> bool:
        """Whether screenshots show a real desktop, and so should stay out of the CLI's session files."""
        return self.turn.box.controller.surface.private

    def file(self, name: str, text: str) -> str:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return str(path)

    def begin(self, session_id: str) -> None:
        session = self.turn.session
        if session.id and session.id != session_id:
            raise SessionLost("The CLI began another session.")
        self.began, session.id = True, session_id


class Cli(Driver):
    label: ClassVar[str]
    package: ClassVar[str]
    how_to_log_in: ClassVar[str]
    models: ClassVar[tuple[str, ...]]
    expands_mentions: ClassVar[bool] = True
    """Whether `@path` in a prompt uploads that file, even with every tool off."""

    def __init__(self, model: str = "", effort: str = "") -> None:
        if model and not re.fullmatch(r"\w[\w.:/@\[\]-]*", model):
            raise BadArgument(f"{model!r} is no model name. Try {self.models[0]!r}, or leave it out.")
        super().__init__(model, effort)

    @abstractmethod
    def logged_in(self, program: str) -> bool: ...

    @abstractmethod
    def arguments(self, launch: Launch) -> list[str]:
        """The command line after the program. It writes the files and sets the variables that go with it."""

    @abstractmethod
    def read(self, event: Json, launch: Launch) -> None: ...

    def failure(self, launch: Launch, status: int, stderr: str) -> DriverError:
        if launch.failure:
            return DriverError(f"{self.label} failed: {launch.failure}")
        said = f" It said: {stderr}" if stderr else ""
        return DriverError(f"{self.label} ended with status {status} before its turn was over.{said}")

    @property
    def not_installed(self) -> str:
        return f"{self.label} is not installed. Run `npm install -g {self.package}`. {self.how_to_log_in}"

    @property
    def not_logged_in(self) -> str:
        return f"{self.label} is not logged in. {self.how_to_log_in}"

    def find(self) -> str | None:
        found = shutil.which(self.name, path=os.environ.get(SEARCH_PATH))
        return found and str(Path(found).absolute())

    def info(self) -> DriverInfo:
        program = self.find()
        advice = self.not_installed if not program else "" if self.logged_in(program) else self.not_logged_in
        return DriverInfo(self.name, self.label, not advice, advice, self.models, self.efforts)

    def take(self, turn: Turn) -> None:
        from opnb.agents.server import serve

        if not (program := self.find()):
            raise DriverError(self.not_installed)
        resumed = bool(turn.session.id)
        folder = private_folder("agents") / turn.session.folder
        folder.mkdir(exist_ok=True)
        try:
            # A server for each turn: closing it ends a call that a killed CLI would leave running.
            with serve(turn.box) as server:
                launch = Launch(turn, program, folder, server, _environment() | {TOKEN: server.token})
                status, stderr = self._follow(launch)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        if turn.halted or (launch.finished and not launch.failure):
            return
        error = self.failure(launch, status, stderr)
        raise SessionLost(str(error)) if resumed and not launch.began else error

    def _follow(self, launch: Launch) -> tuple[int, str]:
        command, prompt = [launch.program, *self.arguments(launch)], launch.turn.prompt
        if self.expands_mentions and "@" in prompt:
            prompt = prompt.replace("@", r"\@") + f"\n\n{_ESCAPED}"
        if prompt.lstrip().startswith("/"):
            prompt = f"The user says: {prompt}"
        with Process(command, prompt, launch.folder, launch.environment) as process:
            # Given the result of its interrupted call, a dying CLI would ask its model once more.
            launch.turn.on_halt(lambda: setattr(launch.server, "muted", True))
            launch.turn.on_halt(process.end)
            for event in process.events():
                self.read(event, launch)
            return process.outcome()

    def unreachable(self) -> DriverError:
        return DriverError(
            f"{self.label} did not connect to opnb's tools. Check that its settings allow an MCP server "
            "named opnb on 127.0.0.1."
        )


def ask(program: str, *arguments: str) -> str | None:
    """What a short command prints, or None if it fails."""
    try:
        return subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=_environment(),
            timeout=_ASK_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None


def _environment() -> dict[str, str]:
    """This process's, without the variables that hold Secrets, and with no proxy in front of the tools."""
    kept = {name: value for name, value in os.environ.items() if name in _LOGINS or not _is_secret(value)}
    direct = ",".join(filter(None, [kept.get("no_proxy") or kept.get("NO_PROXY"), "127.0.0.1"]))
    return kept | ({} if direct.startswith("*") else {"NO_PROXY": direct, "no_proxy": direct})


def _is_secret(value: str) -> bool:
    masked = redact(value)
    return masked != value and bool(re.fullmatch(r"<[\w.-]+>", masked))
