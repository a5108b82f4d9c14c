"""What the vendors' CLIs share: each turn is one process, which reaches the tools over MCP."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias
from urllib.parse import urlsplit

from opnb.agents.drivers.driver import (
    CONTEXT_FULL,
    Driver,
    DriverError,
    DriverInfo,
    SessionLost,
    TransientError,
    cell_lines,
)
from opnb.agents.drivers.turn import ModelTurn
from opnb.core.errors import BadArgument, BadFile, Error
from opnb.core.process import Supervised
from opnb.core.secrets import redact
from opnb.history.database import private_folder

if TYPE_CHECKING:
    from opnb.agents.server import Server

Json: TypeAlias = dict[str, Any]

SEARCH_PATH = "OPNB_AGENT_PATH"
TOKEN = "OPNB_TOKEN"
TOOL_SECONDS = 24 * 3600
"""A call lasts as long as a macro, an approval or a person's turn does. opnb's own budgets bound it."""
SERVER_OPTIONS: Json = {"headers": {"Authorization": f"Bearer ${{{TOKEN}}}"}, "timeout": TOOL_SECONDS * 1000}
"""For Claude Code and Gemini CLI, which both expand the variable."""
_ASK_SECONDS = 30
_LOGINS = ("ANTHROPIC_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY")
"""Voice and the API drivers mask their keys, and a CLI may need the very same one."""
_HOMES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME")
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_ESCAPED = "(A backslash was put before each at sign above. It is no part of the text, so never type it.)"
_GO_ON = "(The connection to you broke. Every tool result above stands. Go on from there.)"
_TRANSIENT = re.compile(
    r"\b(status|code|error|HTTP)\W{1,5}(408|429|5\d\d)\b|overload|rate.?limit|high demand|at capacity"
    r"|stream (disconnected|ended)|connection (error|closed|lost|reset)|fetch failed|terminated"
    r"|server error|mid-response|timed out",
    re.IGNORECASE,
)
_USED_UP = re.compile(r"usage limit|hit your|daily quota|billing|credit balance", re.IGNORECASE)
_RETRIES = 4
"""Each CLI has retried by itself before it fails."""


@dataclass
class CliSetup:
    """How a CLI is started. The login check and the run share it, so that they cannot disagree."""

    program: str
    folder: Path
    environment: dict[str, str] = field(repr=False)
    options: list[str] = field(default_factory=list)
    """What carries the user's login settings. The rest of their settings are left out."""

    def file(self, name: str, text: str) -> str:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return str(path)

    def ask(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        """Run a short command. One that cannot start, or hangs, has the status -1."""
        try:
            return subprocess.run(
                [self.program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                cwd=self.folder,
                env=_without_proxy(self.environment),
                timeout=_ASK_SECONDS,
            )
        except (OSError, subprocess.SubprocessError) as error:
            return subprocess.CompletedProcess(arguments, -1, "", str(error))


@dataclass
class CliTurn:
    """One process of a CLI. `finished` and `failure` are what it has said of its turn."""

    turn: ModelTurn
    setup: CliSetup
    server: "Server"
    earlier_tokens: int
    """What the turn's earlier attempts used."""
    account: str = ""
    began: bool = False
    finished: bool = False
    failure: str = ""
    usage: dict[str, int] = field(default_factory=dict)

    @property
    def private(self) -> bool:
        """Whether screenshots show a real desktop, and so should stay out of the CLI's session files."""
        return self.turn.box.controller.surface.private

    def used(self, tokens: int) -> None:
        self.turn.used(self.earlier_tokens + tokens)

    def begin(self, session_id: str) -> None:
        session = self.turn.session
        if session.id and session.id != session_id:
            raise SessionLost("The CLI began another session.")
        self.began, session.id = True, session_id


class Cli(Driver):
    label: ClassVar[str]
    package: ClassVar[str]
    login_line: ClassVar[str]
    """What logs in, from a notebook cell."""
    login_needs: ClassVar[str]
    subscription: ClassVar[str]
    """What `account` calls one."""
    models: ClassVar[tuple[str, ...]]
    expands_mentions: ClassVar[bool] = True
    """Whether `@path` in a prompt uploads that file, even with every tool off."""

    def __init__(self, model: str = "", effort: str = "") -> None:
        if model and not re.fullmatch(r"\w[\w.:/@\[\]-]*", model):
            raise BadArgument(f"{model!r} is no model name. Try {self.models[0]!r}, or leave it out.")
        super().__init__(model, effort)
        self._announced = ""

    @abstractmethod
    def configure(self, setup: CliSetup) -> None:
        """Add the user's login settings, and take out an API key that would displace a subscription."""

    @abstractmethod
    def account(self, setup: CliSetup) -> str:
        """Who pays for a run, in words that follow "is using". Empty if it is not logged in."""

    @abstractmethod
    def arguments(self, cli: CliTurn) -> list[str]:
        """The command line after the program. It writes the files and sets the variables that go with it."""

    @abstractmethod
    def read(self, event: Json, cli: CliTurn) -> None: ...

    def prefer_subscription(self, setup: CliSetup, key: str, url: str | None, vendor_host: str) -> None:
        """Take the variable `key` out if there is a subscription, which the CLI would pass over for it.

        A gateway on another machine was given the key on purpose, and must not be sent the login.
        """
        if setup.environment.get(key) and urlsplit(url or "").hostname in (None, vendor_host, *_LOOPBACK):
            value = setup.environment.pop(key)
            if self.account(setup) != self.subscription:
                setup.environment[key] = value

    def forget(self, setup: CliSetup) -> None:
        """Remove the session files that a CLI cannot be told not to write."""

    def failure(self, cli: CliTurn, status: int, stderr: str) -> DriverError:
        if not cli.failure:
            said = f" It said: {stderr}" if stderr else ""
            return DriverError(f"{self.label} ended with status {status} before its turn was over.{said}")
        message = f"{self.label} failed: {cli.failure}"
        if CONTEXT_FULL.search(cli.failure):
            return SessionLost(message)
        if _TRANSIENT.search(cli.failure) and not _USED_UP.search(cli.failure):
            return TransientError(message, retries=_RETRIES)
        return DriverError(message)

    @property
    def not_installed(self) -> str:
        lines = cell_lines(f"!npm install -g {self.package}", self.login_line)
        needs = f"It needs Node.js, and {self.login_needs}."
        return f"{self.label} is not installed. Run this in a cell:{lines}{needs}"

    @property
    def not_logged_in(self) -> str:
        lines = cell_lines(self.login_line)
        return f"{self.label} is not logged in. Run this in a cell:{lines}It needs {self.login_needs}."

    def find(self) -> str | None:
        found = shutil.which(self.name, path=os.environ.get(SEARCH_PATH))
        return found and str(Path(found).absolute())

    def info(self) -> DriverInfo:
        account, advice = "", self.not_installed
        if program := self.find():
            try:
                with tempfile.TemporaryDirectory(dir=private_folder("agents")) as folder:
                    account = self.account(self._setup(program, Path(folder)))
                advice = "" if account else self.not_logged_in
            except (Error, OSError) as error:
                advice = str(error)
        return DriverInfo(self.name, self.label, not advice, advice, self.models, self.efforts, account)

    def attempt(self, turn: ModelTurn) -> None:
        from opnb.agents.server import serve

        if not (program := self.find()):
            raise DriverError(self.not_installed)
        resumed = bool(turn.session.id)
        folder = private_folder("agents") / turn.session.folder
        folder.mkdir(exist_ok=True)
        try:
            # A server for each turn: closing it ends a call that a killed CLI would leave running.
            with serve(turn.box) as server:
                cli = CliTurn(turn, self._setup(program, folder), server, turn.reported)
                try:
                    status, stderr = self._run_process(cli)
                finally:
                    if cli.private:
                        self.forget(cli.setup)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        if turn.halted or (cli.finished and not cli.failure):
            return
        error = self.failure(cli, status, stderr)
        raise SessionLost(str(error)) if resumed and not cli.began else error

    def _setup(self, program: str, folder: Path) -> CliSetup:
        kept = {name: value for name, value in os.environ.items() if name in _LOGINS or not _is_secret(value)}
        # The CLI runs in another folder.
        kept |= {name: str(Path(kept[name]).absolute()) for name in _HOMES if kept.get(name)}
        setup = CliSetup(program, folder, kept)
        self.configure(setup)
        return setup

    def _run_process(self, cli: CliTurn) -> tuple[int, str]:
        setup, turn = cli.setup, cli.turn
        command, prompt = [setup.program, *self.arguments(cli)], _GO_ON if turn.answered else turn.prompt
        if self.expands_mentions and "@" in prompt:
            prompt = prompt.replace("@", r"\@") + f"\n\n{_ESCAPED}"
        if prompt.lstrip().startswith("/"):
            prompt = f"The user says: {prompt}"
        environment = _without_proxy(setup.environment) | {TOKEN: cli.server.token}
        (prompt_file := setup.folder / "prompt").write_bytes(prompt.encode())
        with prompt_file.open("rb") as stdin:
            process = Supervised(command, folder=setup.folder, cwd=setup.folder, env=environment, stdin=stdin)
        with process:
            # Given the result of its interrupted call, a dying CLI would ask its model once more.
            turn.on_halt(lambda: setattr(cli.server, "muted", True))
            turn.on_halt(process.terminate)
            for event in _events(process.stdout):
                # Not before the model answers: a CLI that is not logged in begins its turn like any other.
                if turn.answered and cli.account not in ("", self._announced):
                    self._announced = cli.account
                    turn.notify(f"{self.label} is using {cli.account}.")
                self.read(event, cli)
            return process.wait() or 0, process.stderr

    def unreachable(self) -> DriverError:
        return DriverError(
            f"{self.label} did not connect to opnb's tools. Check that its settings allow an MCP server "
            "named opnb on 127.0.0.1."
        )


def _events(lines: Iterable[bytes]) -> Iterator[Json]:
    """The lines that are JSON objects."""
    for line in lines:
        try:
            event = json.loads(line)
        except ValueError:
            continue
        if isinstance(event, dict):
            yield event


def read_settings(path: Path, parse: Callable[[str], Any]) -> Json:
    """A CLI's settings file. One that cannot be read is an error, since it may say who should pay."""
    try:
        return dict(parse(path.read_text(encoding="utf-8-sig").strip() or ("{}" * (path.suffix == ".json"))))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise BadFile(path, f"cannot be read, so it is not known how to log in. Fix it: {error}") from None


def flags(options: dict[str, str]) -> list[str]:
    """The options that have a value, as words of a command line."""
    return [word for option in options.items() if option[1] for word in option]


def _without_proxy(environment: dict[str, str]) -> dict[str, str]:
    """With no proxy in front of the tools."""
    direct = ",".join(filter(None, [environment.get("no_proxy") or environment.get("NO_PROXY"), "127.0.0.1"]))
    return environment | ({} if direct.startswith("*") else {"NO_PROXY": direct, "no_proxy": direct})


def _is_secret(value: str) -> bool:
    masked = redact(value)
    return masked != value and bool(re.fullmatch(r"<[\w.-]+>", masked))
