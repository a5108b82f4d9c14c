"""The `opnb` command. Each subcommand is a module with `add_arguments(parser)` and `main(arguments)`."""

import argparse
import importlib
import io
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from opnb.core.errors import BadArgument, Error

_COMMANDS = {
    "setup": "install the browser and the sandbox's programs",
    "lab": "lay out the tutorials and open the quickstart in JupyterLab",
    "doctor": "try each part, and say how to repair what is broken",
    "run": "run a macro or a plan without a notebook",
    "tasks": "list, run and schedule saved tasks, and read the history",
    "mcp": "serve the agent tools to an MCP client over standard input and output",
}
_USAGE, _INTERRUPTED = 2, 130
_LEAVE_EVIDENCE = ("run", "tasks")
"""These end on SIGTERM, which is what CI's time limit sends, as they do on Ctrl+C."""


def main(argv: Sequence[str] | None = None) -> int:
    # A name with an accent must not turn a run that worked into a crash on an ASCII terminal.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # It is taken out first, so that it may stand before or after any command.
    importing = argparse.ArgumentParser(prog="opnb", add_help=False, allow_abbrev=False)
    purpose = "import your own surfaces and finders first"
    importing.add_argument("--import", dest="modules", action="append", metavar="MODULE", help=purpose)
    imports, words = importing.parse_known_args(argv)
    parser = argparse.ArgumentParser(
        "opnb", description="Automate anything that has a screen.", parents=[importing]
    )
    parser.add_argument("--version", action="version", version=f"opnb {version('opnb')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in _COMMANDS.items():
        subparser = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        # Only the chosen command is imported, so that `opnb --help` needs no OpenCV or Playwright.
        if words[:1] == [name]:
            module = importlib.import_module(f"opnb.cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(main=module.main, parser=subparser)
    if not words:
        parser.print_help(sys.stderr)
        return _USAGE
    try:
        arguments = parser.parse_args(words)
    except SystemExit as exit:
        # AI Computer Operator keeps 2 for a missing plan, and answers any other mistake with 1.
        if exit.code and "--plan" in words[:-1]:
            return 1
        raise
    if words[0] in _LEAVE_EVIDENCE:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for name in imports.modules or ():
            _import_users_module(name)
        return int(arguments.main(arguments))
    except Error as error:
        print(f"opnb: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("opnb: interrupted", file=sys.stderr)
        return _INTERRUPTED


def _import_users_module(name: str) -> None:
    sys.path.append(str(Path.cwd()))
    try:
        importlib.import_module(name.removesuffix(".py"))
    except (ImportError, TypeError, ValueError) as error:
        raise BadArgument(
            f"--import {name}: {error}. Name a module that is installed or in this folder."
        ) from error
