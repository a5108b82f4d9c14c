"""`opnb run --plan`, with AI Computer Operator's flags, output and exit codes."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from opnb.core.errors import BadFile, Error
from opnb.core.events import Event
from opnb.core.text import printable
from opnb.demo.server import resolve_grove
from opnb.history.recorder import record
from opnb.macro.runtime.controller import Controller
from opnb.plans import InvalidPlan, Plan, PlanRefused, PlanReport, Review
from opnb.plans.evidence import EvidenceFolder
from opnb.plans.plan import reporting
from opnb.surfaces.browser import Browser
from opnb.surfaces.browser.address import origin_of, to_url
from opnb.surfaces.browser.startup import allowed_origins
from opnb.surfaces.sandbox import Sandbox
from opnb.vision.map import Map

_MAX_STEPS = 30
_TIMEOUT_MS = 30_000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("for plans").add_argument
    add("--dry-run", action="store_true", help="show the scope and the risky steps, and touch nothing")
    add("--allow-local", action="store_true", help="let it reach every private address")
    add("--allow", action="append", default=[], metavar="ORIGIN", help="let it reach one private origin")
    add("--allow-risky-actions", action="store_true", help="let it pay, send, delete and so on")
    add("--allow-secret-fill", action="store_true", help="let it enter passwords and keys")
    add("--site", action="append", metavar="HOST", help="confine it to this site")
    add("--trace", action="store_true", help="save a Playwright trace")
    add(
        "--timeout",
        type=_milliseconds,
        default=0,
        metavar="MS",
        help=f"for each step; default: {_TIMEOUT_MS}",
    )
    add("--slow-mo", type=_milliseconds, default=0, metavar="MS", help="pause before each step")
    add("--cdp-endpoint", metavar="URL", help="drive a running Chrome, which is less well guarded")
    add("--cdp-port", type=int, metavar="N", help="let other programs on this computer attach")
    add("--engine", help="accepted and ignored, as there is one engine")


def has_flags(arguments: Namespace) -> bool:
    """A macro must not run as if it had heeded --dry-run or --site."""
    own = ArgumentParser()
    add_arguments(own)
    return any(getattr(arguments, name) for name in vars(own.parse_args([])))


def main(arguments: Namespace, show_progress: Callable[[Event], None]) -> int:
    name, arguments.out = arguments.plan.name, arguments.out or Path("artifacts")
    arguments.url = arguments.url and resolve_grove(arguments.url)
    evidence = None
    with ExitStack() as cleanup:
        try:
            plan = Plan.load(arguments.plan)
            name, map = plan.name, Map.load(arguments.map) if arguments.map else None
            review = _review(plan, map, arguments)
            if arguments.dry_run:
                print(json.dumps(review.to_data(), indent=2))
                return int(not review.ok)
            if not review.ok:
                raise PlanRefused(*review.errors)
            # From here on, no earlier run's report may stand in for this one's.
            evidence = EvidenceFolder(arguments.out)
            bot = Controller(cleanup.enter_context(_open_browser(plan, arguments)), map)
            record(bot)
            surfaces = {}
            if arguments.sandbox:
                surfaces["sandbox"] = cleanup.enter_context(Sandbox(arguments.sandbox, size=arguments.size))
        except Error as error:
            return _refuse(name, error, arguments, evidence)
        if not arguments.quiet:
            bot.events.subscribe(show_progress)
        report = plan.run(
            bot,
            evidence,
            allow_local=arguments.allow_local,
            allow_risky_actions=arguments.allow_risky_actions,
            allow_secret_fill=arguments.allow_secret_fill,
            sites=arguments.site,
            surfaces=surfaces,
            timeout=(arguments.timeout or _TIMEOUT_MS) / 1000,
            slow_mo=arguments.slow_mo / 1000,
            trace=arguments.trace,
            check=False,
        )
    return _tell(report)


def _review(plan: Plan, map: Map | None, arguments: Namespace) -> Review:
    opened = [arguments.url] if arguments.url and origin_of(to_url(arguments.url)) else []
    return plan.dry_run(
        allow_local=arguments.allow_local,
        allow_secret_fill=arguments.allow_secret_fill,
        sites=arguments.site,
        allow=allowed_origins([*arguments.allow, *opened]),
        surfaces=["sandbox"] if arguments.sandbox else [],
        map=map,
        max_steps=arguments.max_steps or _MAX_STEPS,
    )


def _open_browser(plan: Plan, arguments: Namespace) -> Browser:
    # In an attached browser, a plan with a page of its own to open gets a tab of its own.
    blank = "about:blank" if arguments.cdp_endpoint and plan.start_url else None
    return Browser(
        arguments.url or blank,
        size=plan.viewport or arguments.size,
        scale=arguments.scale,
        headless=not arguments.headed,
        profile=arguments.profile,
        cdp_url=arguments.cdp_endpoint,
        # Letting the plan drive that browser is all that the flag is for.
        allow_agents=True,
        debug_port=arguments.cdp_port or None,
        allow=arguments.allow,
        downloads=arguments.out / "downloads",
    )


def _refuse(name: str, error: Error, arguments: Namespace, evidence: EvidenceFolder | None) -> int:
    if arguments.dry_run:
        _complain(str(error))
    else:
        with reporting(name, evidence or EvidenceFolder(arguments.out)) as report:
            report.error = error
        _tell(report)
    cause = error.__cause__ if isinstance(error, BadFile) else error
    if isinstance(cause, InvalidPlan | PlanRefused):
        print(json.dumps({"ok": False, "errors": cause.problems, "warnings": []}, indent=2), file=sys.stderr)
    return 1


def _tell(report: PlanReport) -> int:
    if report.ok:
        summary = {key: report.data[key] for key in ("status", "finalUrl", "artifacts")}
        print(json.dumps(summary | {"report": str(report.path)}, indent=2))
    else:
        _complain(f"{report.reason}\nReport: {report.path}")
    return int(not report.ok)


def _complain(text: str) -> None:
    print(f"opnb: {printable(text)}", file=sys.stderr)


def _milliseconds(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"write a whole number of milliseconds, not {text!r}")
    return int(text)
