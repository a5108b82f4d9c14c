"""What can be said of a plan before anything is touched: its scope, its risks, and what refuses it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

from opnb.core.errors import Blocked, Error, Problems, suggest
from opnb.core.secrets import conceal, redact
from opnb.core.text import counted
from opnb.guards.risky_words import first_of
from opnb.guards.url_policy import endpoint_of
from opnb.macro.model import validation
from opnb.macro.model.macro import Macro
from opnb.plans.policy import SECRET_ADVICE, PlanPolicy
from opnb.plans.schema import GotoStep, MacroStep, PlanSpec, PlanStep, PressStep
from opnb.plans.secret_fields import as_words, secrets_in, secrets_in_url
from opnb.surfaces.keys import parse_chord
from opnb.vision.map import Map

if TYPE_CHECKING:
    import pandas as pd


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


def wording(step: PlanStep) -> str:
    """What the plan's author calls a step's control."""
    return " ".join(filter(None, [step.label, step.text, as_words(getattr(step, "selector", ""))]))


def review(
    plan: PlanSpec,
    policy: PlanPolicy,
    origins: Iterable[str],
    surfaces: Collection[str],
    map: Map,
    max_steps: int | None = None,
) -> Review:
    secret = {index: list(secrets_in(step)) for index, step in enumerate(plan.steps)}
    for value, _ in (each for found in secret.values() for each in found):
        if isinstance(value, str):
            conceal(value)
    result, reach = Review(redact(plan.name)), policy.reach(lambda: origins)

    def visit(place: str, url: str) -> None:
        for value in secrets_in_url(url):
            conceal(value)
        if (where := endpoint_of(url)) and redact(where.host) not in result.hosts:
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
        if isinstance(step, GotoStep):
            visit(place, step.url)
        if isinstance(step, MacroStep) and step.surface and step.surface not in surfaces:
            result.errors.append(
                f"{place}: No surface {step.surface!r} was given. {suggest(step.surface, surfaces)} "
                "Pass surfaces={...}, or --sandbox COMMAND for the one named 'sandbox'."
            )
        if _activates_a_control(step):
            word = first_of(policy.words, wording(step))
            risk = f"says {word!r}" if word else "judged when reached"
            if word:
                result.warnings.append(f"{place}: This {step.action} sounds risky, for the word {word!r}.")
        for _, reason in secret[index]:
            risk = "secret"
            if not policy.allow_secret_fill:
                result.errors.append(f"{place}: This {step.action} is blocked, as {reason}. {SECRET_ADVICE}")
        result.steps.append(
            {"index": index, "action": step.action, "target": redact(step.target), "risk": risk}
        )
    result.errors += check_macros(plan.steps, map)
    return result


def check_macros(steps: Iterable[PlanStep], default: Map) -> list[str]:
    """The maps and labels that the plan's macros need, and lack."""
    problems = []
    for index, step in enumerate(steps):
        if isinstance(step, MacroStep):
            try:
                check_labels(step.macro.filled(step.params), Map.load(step.map) if step.map else default)
            except Error as error:
                problems.append(f"steps[{index}]: {error}")
    return problems


def check_labels(macro: Macro, map: Map) -> None:
    root = macro.root
    validation.check_places(root, validation.resolver_for(root, lambda: map, None), None)


def _activates_a_control(step: PlanStep) -> bool:
    if isinstance(step, PressStep):
        return bool({"Enter", " "} & set(parse_chord(step.key)))
    return step.action in ("click", "check", "uncheck", "selectOption", "macro")
