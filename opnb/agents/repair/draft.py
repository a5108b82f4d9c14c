"""A repair in the making: what an agent may change after one failure, and what it has changed so far."""

import time
from typing import Any

from opnb.core.errors import BadArgument, Blocked
from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.core.run import new_id
from opnb.core.secrets import redact
from opnb.macro.model import builders, validation
from opnb.macro.model.conditions import Condition, Stable, is_relative, text
from opnb.macro.model.input_steps import Click, Press
from opnb.macro.model.label_resolver import LabelResolver
from opnb.macro.model.named_targets import Named, aimed_at, named_in
from opnb.macro.model.nodes import to_data
from opnb.macro.model.parameters import has_params
from opnb.macro.model.python_source import one_line
from opnb.macro.model.steps import Sleep, Step, Wait, Watch
from opnb.macro.runtime import appearance
from opnb.macro.runtime.failure import Failure
from opnb.macro.runtime.run import Run
from opnb.macro.scenes.still import conditions_on
from opnb.vision.color import Color
from opnb.vision.detector import Detector
from opnb.vision.finder import Finder
from opnb.vision.map import Map
from opnb.vision.map.content import Content, checked_label
from opnb.vision.map.file.encode import checksum
from opnb.vision.map.repairs import ChangedEntry, RepairRecord
from opnb.vision.sprite import Sprite
from opnb.vision.text.text import Text

MOST_WATCHER_STEPS = 5
_SAME_SPOT = 8
_ROWS_LOOKED_AT = 1000


class Draft:
    """It works on a copy of the map, so nothing is saved until the repair has proved itself."""

    def __init__(self, run: Run, failure: Failure, step: Step | None, map: Map) -> None:
        self.id = new_id()
        self.map = map.copy()
        self.failure = failure
        self.finders: dict[str, Finder] = {}
        self.record = RepairRecord(
            macro=run.macro.key,
            step=redact(f"{failure.place} {failure.step}"),
            failure=f"Expected {failure.expected}. Saw {failure.saw}.",
            time=time.time(),
        )
        self._run, self._step = run, step
        self._failed_checks = self._check_failures(self.map)
        self.mendable = self._mendable() - self._given_captions()
        """What it may give a new look or name."""

    @property
    def is_empty(self) -> bool:
        return not self.record.summary

    def explains_lost_input(self) -> bool:
        """Whether a popup was in the way before the step acted. One that came later may be its effect."""
        before = self.failure.before
        watches = (Watch.of(**data) for data in self.record.watch)
        return before is not None and any(self._holds(watch.condition, before) for watch in watches)

    def applied_to(self, content: Content) -> Content:
        for label, finder in self.finders.items():
            content = content.with_finder(label, finder)
        entries = {
            label: changed.model_copy(update={"checksum": checksum({label: content.entries[label]})})
            for label, changed in self.record.entries.items()
        }
        return content.with_repair(self.id, self.record.changed(entries=entries))

    def add_look(self, label: str, frame: Frame, box: Box) -> None:
        """The old looks stay, so whatever was found before still is."""
        old = self.map.get(label := checked_label(label))
        if Named("label", label) not in self.mendable and (old is not None or self._is_named(label)):
            raise Blocked(f"You cannot change {label!r}. {self._limits()}")
        entry, cut = f"bot.map[{label!r}]", f"opnb.Sprite.cut(bot.surface.frame(), {box})"
        new: Finder
        if isinstance(old, Sprite):
            new, code = old.with_variant(Sprite.cut(frame, box)), f"{entry}.with_variant({cut})"
        elif isinstance(old, Color):
            new, code = old.including(frame, box), f"{entry}.including(bot.surface.frame(), {box})"
        elif isinstance(old, Detector) and not self._run.trace.private:
            new = old.corrected(frame.masked(), box.center, True)
            code = f"{entry}.corrected(bot.surface.frame(), {box.center}, True)"
        elif old is None:
            new, code = Sprite.cut(frame, box), cut
        else:
            hint = " Use rename_caption." * isinstance(old, Text)
            raise Blocked(f"{label!r} is a {type(old).__name__}, which cannot be given another look.{hint}")
        self._change_entry(label, new, frame, box)
        self._note(f"{label!r} has a new look" if old else f"{label!r} is new", f"{entry} = {code}")

    def rename_caption(self, old: str, new: str, frame: Frame) -> None:
        _refuse_secret(new)
        if not (found := Text(new).best(frame)):
            raise BadArgument(f"{new!r} is not on the screen. Give the caption as perceive lists it.")
        entries = {each.name: self.map.get(each.name) for each in self.mendable if each.kind == "label"}
        for label, entry in entries.items():
            if isinstance(entry, Text) and old in (label, entry.pattern):
                code = f"bot.map[{label!r}] = bot.map[{label!r}].with_pattern({new!r})"
                self._change_entry(label, entry.with_pattern(new), frame, None)
                self._note(f"{entry.pattern!r} is now {new!r}", code)
                return
        if Named("caption", old) not in self.mendable:
            raise Blocked(f"You cannot rename {old!r}. {self._limits()}")
        self._refuse_if_done(found[0].center, {Named("caption", new)})
        # After an earlier repair, the macro itself still has the first name.
        repairs = (each for each in self.map.snapshot().repairs.values() if each.macro == self.record.macro)
        first = next((a for each in repairs for a, b in each.captions.items() if b == old), old)
        self.record = self.record.changed(captions=self.record.captions | {first: new})
        code = f"# In the macro, write {one_line(text(new))} in place of {one_line(text(first))}."
        self._note(f"{old!r} is now {new!r}", code)

    def add_watcher(self, condition: Condition, steps: tuple[Step, ...], frame: Frame) -> None:
        """It must be for something that is there now, and is not the macro's job."""
        watch = builders.watch(condition, *steps)
        _refuse_secret(repr(watch))
        if not 0 < len(steps) <= MOST_WATCHER_STEPS or not all(
            isinstance(step, Click | Press | Sleep | Wait) for step in steps
        ):
            raise Blocked(f"A watcher takes 1 to {MOST_WATCHER_STEPS} steps of click, press, sleep and wait.")
        if any(is_relative(leaf) or isinstance(leaf, Stable) for leaf in condition.leaves):
            raise BadArgument("Give a condition that one picture shows, such as the popup's own text.")
        labels = LabelResolver(lambda: self.map)
        validation.check(watch, labels, frame.size)
        if not self._holds(condition, frame):
            raise BadArgument(f"{condition!r} does not hold now. Use what the popup itself shows.")
        if not any(map(self._shows, condition.leaves)):
            raise BadArgument("A watcher is for something that has come up, not for what is missing.")
        for step in steps:
            if (
                isinstance(step, Press)
                and step.keys.lower() not in ("escape", "esc")
                and self._macro_has(step)
            ):
                raise Blocked(f"The macro itself does {step!r}, and a watcher may not do its work.")
            if isinstance(step, Click):
                aim: Any = getattr(step.target, "label", step.target)
                found = [aim] if isinstance(aim, Point) else [m.center for m in labels.find(aim, frame)]
                for point in found[:1]:
                    self._refuse_if_done(point, aimed_at(step), for_watcher=True)
        self.record = self.record.changed(watch=[*self.record.watch, to_data(watch)])
        handler = one_line(steps[0]) if len(steps) == 1 else f"opnb.Macro({', '.join(map(one_line, steps))})"
        self._note(f"a watcher answers {condition!r}", f"bot.watch({one_line(condition)}, {handler})")

    def _mendable(self) -> set[Named]:
        """A check stays as the user wrote it. So it is only what the macro acts on, and did not find."""
        step = self._step
        if step is None or not (aimed_at(step) or isinstance(step, Wait)):
            return set()
        if isinstance(step, Wait):
            steps = (node for _, node in self._run.macro.root.walk() if isinstance(node, Step))
            repaired = (self._run.context.repairs.renamed(each) for each in steps)
            return named_in(step) & {named for each in repaired for named in aimed_at(each)}
        # These send input in order to find their target, so its absence counts as a failed verify.
        searches = step.kind in ("menu", "scroll_to")
        return aimed_at(step) if self.failure.kind == "target" or searches else set()

    def _given_captions(self) -> set[Named]:
        """A parameter's value is data, such as a customer's name. Another name would be another customer."""
        written = dict(self._run.macro.template.root.walk()).get(self.failure.place)
        if not (self._step and isinstance(written, Step) and has_params(written)):
            return set()
        fixed = named_in(self._run.context.repairs.renamed(written))
        return {each for each in named_in(self._step) - fixed if each.kind == "caption"}

    def _limits(self) -> str:
        names = ", ".join(f"the {kind} {name!r}" for kind, name in sorted(self.mendable))
        return f"Only {names} may change." if names else "This failure allows only a watcher."

    def _is_named(self, label: str) -> bool:
        """A label of the macro's own map, which a new entry would hide."""
        return any(Named("label", label) in named_in(node) for _, node in self._run.macro.root.walk())

    def _change_entry(self, label: str, finder: Finder, frame: Frame, box: Box | None) -> None:
        trial = self.map.copy()
        trial.change(lambda content: content.with_finder(label, finder))
        if not (found := [m for m in trial.find(label, frame) if box is None or box.contains(m.center)]):
            raise BadArgument(f"The map would still not find {label!r} there. It may have a region.")
        if broken := sorted(self._check_failures(trial) - self._failed_checks):
            name, what, problem = broken[0]
            raise Blocked(f"That breaks the map's check: on its pinned frame {name!r}, {what!r} {problem}.")
        self._refuse_if_done(found[0].center, set())
        old = self.map.snapshot().entries.get(label)
        earlier = ChangedEntry(kind=old.finder.kind, data=old.finder.to_data()) if old else ChangedEntry()
        self.record = self.record.changed(entries={label: earlier} | self.record.entries)
        self.map, self.finders[label] = trial, finder

    def _refuse_if_done(self, point: Point, named: set[Named], *, for_watcher: bool = False) -> None:
        """A control that a finished step has used, and that still looks the same, is not used again.

        A watcher may not use the failed step's own control either.
        """
        trace, now = self._run.trace, self.failure.frame
        for row in trace.tail(_ROWS_LOOKED_AT):
            is_own = row.place == self.failure.place
            if row.point is None or row.action != "click" or (not for_watcher if is_own else row.error):
                continue
            box = row.matches[0].box if row.matches else Box(*row.point, 1, 1).pad(_SAME_SPOT)
            if not box.contains(point) or row.place.startswith("watch["):
                continue
            then = trace.frame(row.number)
            same_name = any(match.label == each.name for match in row.matches for each in named)
            if same_name or not (then and now) or appearance.keeps_shape(box, then, now):
                raise Blocked(f"That would repeat {row.place}, which has clicked there.")

    def _macro_has(self, press: Press) -> bool:
        nodes = (node for _, node in self._run.macro.root.walk())
        return any(isinstance(node, Press) and node.keys.lower() == press.keys.lower() for node in nodes)

    def _holds(self, condition: Condition, frame: Frame) -> bool:
        with conditions_on(self.map, frame) as holds:
            return bool(holds(condition))

    def _shows(self, leaf: Condition) -> bool:
        frame = self.failure.frame
        return leaf.kind in ("text", "visible") and frame is not None and self._holds(leaf, frame)

    def _note(self, summary: str, python: str) -> None:
        record = self.record
        self.record = record.changed(
            summary="; ".join(filter(None, [record.summary, summary])),
            python="\n".join(filter(None, [record.python, python])),
        )

    @staticmethod
    def _check_failures(map: Map) -> set[tuple[str, str, str]]:
        return {(each.frame, each.label, each.problem) for each in map.check().failures}


def _refuse_secret(written: str) -> None:
    if redact(written) != written:
        raise Blocked("That holds a secret, which a map never stores.")
