"""The Plan: a list of steps as data, which can be reviewed and run."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from opnb.core.arguments import as_seconds, listed, positive
from opnb.core.errors import BadArgument, BadFile, Error, Stopped
from opnb.core.files import PathLike, as_path, read_bytes, reading_json, without_repeats
from opnb.core.secrets import guessing
from opnb.core.stop import Cancel
from opnb.core.text import counted
from opnb.macro.runtime.controller import Controller
from opnb.plans.evidence import EvidenceFolder
from opnb.plans.policy import PlanPolicy
from opnb.plans.report import PlanFailed, PlanReport
from opnb.plans.review import PlanRefused, Review, review
from opnb.plans.runner import PlanRun
from opnb.plans.schema import InvalidPlan, parse
from opnb.surfaces.browser import Browser
from opnb.surfaces.surface import Surface
from opnb.vision.map import Map

MAX_FILE_BYTES = 10_000_000


class Plan:
    """Steps in AI Computer Operator's format. The files that they name are looked for in `folder`.

    >>> Plan.load("check.json").run(screen, "artifacts")
    """

    def __init__(self, data: Any, folder: PathLike | None = None) -> None:
        if isinstance(data, str | Path) and folder is None:
            raise BadArgument("Plan takes a plan's JSON data. To read a file, use Plan.load(path).")
        self._spec = spec = parse(data, None if folder is None else as_path(folder).resolve())
        self.name, self.start_url, self.viewport = spec.name, spec.start_url, spec.size
        self.steps = tuple(spec.steps)

    @classmethod
    def load(cls, path: PathLike) -> "Plan":
        content = read_bytes(path, limit=MAX_FILE_BYTES)
        with reading_json(path, "a plan"):
            try:
                data = json.loads(content, object_pairs_hook=partial(without_repeats, error=InvalidPlan))
                return cls(data, as_path(path).resolve().parent)
            except InvalidPlan as error:
                raise BadFile(path, str(error)) from error

    def to_data(self) -> dict[str, Any]:
        """Plain JSON data, with its macros inside it."""
        heading, *steps = (
            each.model_dump(mode="json", by_alias=True, exclude_unset=True)
            for each in (self._spec, *self.steps)
        )
        return {**heading, "steps": steps}

    @guessing()
    def dry_run(
        self,
        *,
        allow_local: bool = False,
        allow_secret_fill: bool = False,
        sites: str | Iterable[str] | None = None,
        allow: Iterable[str] = (),
        surfaces: Collection[str] = (),
        map: Map | PathLike | None = None,
        max_steps: int | None = None,
    ) -> Review:
        """Its scope, its risky steps and whatever would refuse it, with no browser and no network."""
        policy = PlanPolicy(listed(sites or ()), allow_local=allow_local, allow_secret_fill=allow_secret_fill)
        map = map if isinstance(map, Map) else Map() if map is None else Map.load(map)
        return review(self._spec, policy, list(allow), surfaces, map, max_steps)

    @guessing()
    def run(
        self,
        screen: Surface | Controller,
        out: PathLike = "artifacts",
        *,
        allow_local: bool = False,
        allow_risky_actions: bool = False,
        allow_secret_fill: bool = False,
        sites: str | Iterable[str] | None = None,
        surfaces: Mapping[str, Surface] | None = None,
        timeout: float = 30,
        slow_mo: float = 0,
        trace: bool = False,
        check: bool = True,
        cancel: Cancel | None = None,
    ) -> PlanReport:
        """Run it on a Browser, or its Controller, and leave the evidence in `out` however it ends.

        `surfaces` names other screens, for its macros. `timeout` and `slow_mo` are seconds for each step.
        A failure raises PlanFailed, unless `check` is false. STOP raises Stopped either way.
        `cancel` lets another thread end it.
        """
        timeout, slow_mo = positive("timeout", timeout), as_seconds("slow_mo", slow_mo)
        bot = screen if isinstance(screen, Controller) else Controller(screen)
        policy = PlanPolicy(
            None if sites is None else listed(sites),
            allow_local=allow_local,
            allow_risky_actions=allow_risky_actions,
            allow_secret_fill=allow_secret_fill,
        )
        evidence = out if isinstance(out, EvidenceFolder) else EvidenceFolder(out)
        with reporting(self.name, evidence) as report:
            origins = bot.surface.origins if isinstance(bot.surface, Browser) else ()
            if errors := review(self._spec, policy, origins, surfaces or (), bot.map).errors:
                raise PlanRefused(*errors)
            # A surface's events reach whichever controller, and cockpit, is on it.
            run = PlanRun(
                self._spec, bot, screen.events, policy, report, evidence, surfaces or {}, cancel or Cancel()
            )
            run.run(timeout=timeout, slow_mo=slow_mo, trace=trace)
        if check and not report.ok:
            raise PlanFailed(report) from report.error
        return report

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self.to_data() == other.to_data()

    def __repr__(self) -> str:
        return f"<Plan {self.name!r} {counted(len(self.steps), 'step')}>"


@contextmanager
def reporting(name: str, evidence: EvidenceFolder) -> Iterator[PlanReport]:
    """Write a report however the block ends. A failure goes into it, and only STOP and interrupts go on."""
    report = PlanReport(name, evidence)
    try:
        yield report
    except BaseException as error:
        report.error = error
        if isinstance(error, Stopped) or not isinstance(error, Error):
            raise
    finally:
        report.write()
