import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from opnb.cli import plan
from opnb.cli.surface import add_surface_arguments, open_surface
from opnb.core.errors import BadArgument, BadFile, Error, UnknownLabel
from opnb.core.events import Event, Notice, StepEnded
from opnb.core.text import counted, printable
from opnb.history.recorder import record
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.macro.runtime.run import Run
from opnb.plans import Plan
from opnb.vision.map import Map

_USAGE, _YIELDED = 2, 3
_FOR_ROWS = ("encoding", "line_breaks", "resume", "restart")


def add_arguments(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("macro", type=Path, nargs="?", help="a saved macro, or Operator's game_macro JSON")
    what.add_argument("--plan", type=Path, metavar="FILE", help="a JSON plan, as AI Computer Operator's")
    parser.add_argument("--map", help="the name or path of the map that has its labels")
    add_surface_arguments(parser, required=False)
    parser.add_argument(
        "--param",
        type=parse_pair,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="fill in a macro's parameter",
    )
    parser.add_argument("--max-steps", type=int, metavar="N", help="end the run after this many steps")
    parser.add_argument("--max-seconds", type=float, metavar="S", help="end a macro after this long")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="PATH",
        help="a folder for the trace and a report, or the CSV for --rows",
    )
    parser.add_argument("--quiet", action="store_true", help="print no line for each step")
    rows = parser.add_argument_group("for rows")
    rows.add_argument("--rows", type=Path, metavar="FILE.csv", help="run the macro once for each row")
    rows.add_argument("--encoding", metavar="NAME", help="that of the rows; default: utf-8")
    rows.add_argument("--line-breaks", action="store_true", help="type a value's tabs and line breaks")
    again = rows.add_mutually_exclusive_group()
    again.add_argument(
        "--resume",
        nargs="?",
        const="rest",
        choices=("rest", "redo", "done", "skip"),
        help="go on with an unfinished batch, and say what to do with its uncertain row",
    )
    again.add_argument("--restart", action="store_true", help="enter every row again")
    plan.add_arguments(parser)
    parser.epilog = "It exits with 0 when it is done, 1 when it fails, and 3 when a macro yields."


def main(arguments: Namespace) -> int:
    if not arguments.rows and any(getattr(arguments, name) for name in _FOR_ROWS):
        arguments.parser.error("the options under 'for rows' need --rows")
    if arguments.plan:
        if arguments.surface or arguments.vnc or arguments.param or arguments.max_seconds is not None:
            raise BadArgument(
                "--vnc, --surface, --param and --max-seconds are for a macro. A plan takes --timeout."
            )
        if arguments.rows:
            raise BadArgument("--rows is for a macro, not a plan.")
        return plan.main(arguments, _print_progress)
    if not arguments.macro:
        arguments.parser.print_help()
        return _USAGE
    if not (arguments.url or arguments.sandbox or arguments.vnc or arguments.surface):
        arguments.parser.error(
            "a macro needs --url or --sandbox, or --vnc or another --surface; a plan is run with --plan FILE"
        )
    if plan.has_flags(arguments):
        arguments.parser.error("the options under 'for plans' need --plan")
    # Files are read before anything is started, so that a mistake in one costs no time.
    macro = _load_macro(arguments.macro)
    status = (_run_rows if arguments.rows else _run_once)(macro, arguments)
    return 0 if status == "done" else _YIELDED if status == "yielded" else 1


def _run_once(macro: Macro, arguments: Namespace) -> str:
    macro = macro.filled(dict(arguments.param))
    map = Map.load(arguments.map) if arguments.map else None
    if arguments.out:
        _make_folder(arguments.out)
    with _controller(arguments, map) as bot:
        if not arguments.quiet:
            bot.events.subscribe(_print_progress)
        try:
            run = bot.run(
                macro, check=False, max_steps=arguments.max_steps, max_seconds=arguments.max_seconds
            )
        finally:
            if arguments.out and bot.last_run:
                _write_evidence(bot.last_run, arguments.out)
    print(f"{run.name}: {run.status} after {counted(run.steps, 'step')} in {run.seconds:.1f} s")
    if not run.ok:
        print(run.reason, file=sys.stderr)
    return run.status


def _run_rows(macro: Macro, arguments: Namespace) -> str:
    # Only this needs pandas.
    from opnb.cli import rows

    macro = macro(**dict(arguments.param))
    table = rows.load(arguments.rows, macro, arguments.encoding or "utf-8")
    rows.check_out(arguments)
    with _controller(arguments, Map.load(arguments.map) if arguments.map else None) as bot:
        return rows.run(bot, macro, table, arguments)


@contextmanager
def _controller(arguments: Namespace, map: Map | None) -> Iterator[Controller]:
    with open_surface(arguments) as screen:
        bot = Controller(screen, map)
        record(bot)
        try:
            yield bot
        except UnknownLabel as error:
            if map is None:
                raise BadArgument(f"{error}\nName the macro's map with --map.") from None
            raise


def _load_macro(path: Path) -> Macro:
    if path.suffix.lower() in (".py", ".ipynb"):
        raise BadFile(path, 'is not a saved macro. Save one from Python, with macro.save("NAME.json").')
    try:
        return Macro.load(path)
    except Error as error:
        try:
            Plan.load(path)
        except Error:
            raise error from None
        raise BadFile(path, "is a plan, not a macro. Run it with --plan.") from None


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadFile(folder, f"cannot be made a folder ({error.strerror}). Choose another --out.") from None


def _print_progress(event: Event) -> None:
    if isinstance(event, StepEnded):
        line = step_line(event)
    elif isinstance(event, Notice):
        line = f"{'':17}{event.text}"
    else:
        return
    print(printable(line.replace("\n", " ")), file=sys.stderr, flush=True)


def step_line(step: StepEnded) -> str:
    failed = "  (failed)" if step.error else ""
    return f"{step.number:5} {step.seconds:7.2f} s  {step.action} {step.target}{failed}"


def _write_evidence(run: Run, folder: Path) -> None:
    run.trace.save(folder / f"{run.id}.zip")
    print(f"Report: {run.trace.to_html(folder / f'{run.id}.html')}")


def parse_pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"write a parameter as NAME=VALUE, not {text!r}")
    return name, value
