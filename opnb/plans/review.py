"""What can be said of a plan before anything is touched: its scope, its risks, and what refuses it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

from opnb.core.errors import Blocked, Error, Problems, suggest
from opnb.core.secrets import conceal, redact
from opnb.core.text import counted
from opnb.guards.risky_words import first_of
from opnb.guards.url_policy import place_of
from opnb.macro.model import validation
from opnb.macro.model.macro import Macro
from opnb.plans.permits import PLAN_WORDS, SECRET_ADVICE, Permits
from opnb.plans.schema import CallMacro, Goto, Press, Step
from opnb.plans.secret_fields import as_words, secrets_in, secrets_in_url
from opnb.surfaces.keys import parse_chord
from opnb.vision.map import Map

if TYPE_CHECKING:
    import pandas as pd

    from opnb.plans.plan import Plan


class PlanRefused(Problems, Blocked):
    """A plan asks for something that was not allowed, so none of it was run."""

    most_shown = 20


@dataclass(repr=False)
class Review:
    """A dry run. `errors` refuse the plan; `warnings` name the steps whose wording sounds risky."""

    name: str
    hosts: list[str] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.errors

    def to_data(self) -> dict[str, Any]:
        return {"ok": self.ok, **vars(self)}

    def to_pandas(self) -> "pd.DataFrame":
        from opnb.core.tables import TextSafeFrame

        return TextSafeFrame(self.steps, columns=["index", "action", "target", "risk"]).set_index("index")

    def __repr__(self) -> str:
        verdict = "ok" if self.ok else f"refused for {counted(len(self.errors), 'reason')}"
        return f"<Review {self.name!r} {verdict}: {counted(len(self.steps), 'step')} on {self.hosts}>"

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.errors + self.warnings)
        return f"<code>{escape(repr(self))}</code><ul>{notes}</ul>{self.to_pandas().to_html()}"


def wording(step: Step) -> str:
    """What the plan's author calls a step's control."""
    return " ".join(filter(None, [step.label, step.text, as_words(getattr(step, "selector", ""))]))


def review(
    plan: "Plan",
    permits: Permits,
    *,
    origins: Iterable[str] = (),
    surfaces: Collection[str] = (),
    max_steps: int | None = None,
) -> Review:
    secret = {index: list(secrets_in(step)) for index, step in enumerate(plan.steps)}
    for value, _ in (each for found in secret.values() for each in found):
        if isinstance(value, str):
            conceal(value)
    result, reach = Review(redact(plan.name)), permits.reach(lambda: origins)

    def visit(place: str, url: str) -> None:
        for value in secrets_in_url(url):
            conceal(value)
        if (where := place_of(url)) and redact(where.host) not in result.hosts:
            result.hosts.append(redact(where.host))
        try:
            reach.check(url, look_up=False)
        except Blocked as error:
            result.errors.append(f"{place}: {error}")

    if max_steps and len(plan.steps) > max_steps:
        result.errors.append(
            f"steps: There are {len(plan.steps)}, over the limit of {max_steps}. Raise --max-steps."
        )
    if plan.start_url:
        visit("startUrl", plan.start_url)
    for index, step in enumerate(plan.steps):
        place, risk = f"steps[{index}]", ""
        if isinstance(step, Goto):
            visit(place, step.url)
        if isinstance(step, CallMacro) and step.surface and step.surface not in surfaces:
            result.errors.append(
                f"{place}: No surface {step.surface!r} was given. {suggest(step.surface, surfaces)} "
                "Pass surfaces={...}, or --sandbox COMMAND for the one named 'sandbox'."
            )
        if _works_a_control(step):
            word = first_of(PLAN_WORDS, wording(step))
            risk = f"says {word!r}" if word else "judged when reached"
            if word:
                result.warnings.append(f"{place}: This {step.action} sounds risky, for the word {word!r}.")
        for _, reason in secret[index]:
            risk = "secret"
            if not permits.secret_fill:
                result.errors.append(f"{place}: This {step.action} is blocked, as {reason}. {SECRET_ADVICE}")
        result.steps.append(
            {"index": index, "action": step.action, "target": redact(step.target), "risk": risk}
        )
    return result


def check_macros(plan: "Plan", default: Map) -> list[str]:
    """The maps and labels that the plan's macros need, and lack."""
    problems = []
    for index, step in enumerate(plan.steps):
        if isinstance(step, CallMacro):
            try:
                check_labels(step.macro.filled(step.params), Map.load(step.map) if step.map else default)
            except Error as error:
                problems.append(f"steps[{index}]: {error}")
    return problems


def check_labels(macro: Macro, map: Map) -> None:
    root = macro.root
    validation.check_places(root, validation.atlas_for(root, lambda: map, None), None)


def _works_a_control(step: Step) -> bool:
    if isinstance(step, Press):
        return bool({"Enter", " "} & set(parse_chord(step.key)))
    return step.action in ("click", "check", "uncheck", "selectOption", "macro")
