"""Applying a map's repairs to a run: renamed captions, added watchers, and guarding what an agent taught."""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from operator import is_

from opnb.macro.model.label_resolver import LabelResolver
from opnb.macro.model.macro import Macro
from opnb.macro.model.named_targets import Named, aimed_at, with_captions
from opnb.macro.model.steps import Step, Watch
from opnb.macro.runtime.watchers import Watcher
from opnb.vision.map.repairs import RepairRecord

Judge = Callable[[Collection[str]], AbstractContextManager[object]]
"""Given the risky words that are allowed, it puts this thread's input under the guards."""


class RepairedSteps:
    def __init__(self, labels: LabelResolver, judge: Judge) -> None:
        self.macro: Macro | None = None
        """The one that is being run. Direct calls have none."""
        self._labels, self._judge = labels, judge
        self._known: list[Mapping[str, RepairRecord]] = []
        self._captions: dict[str, str] = {}
        self._watchers: dict[Watch, Watcher] = {}
        self._unaccepted: dict[Named | str, list[str]] = {}
        """The allowed words, by each label, caption or watcher's place that the user has not accepted."""
        self._written: dict[str, Step] = {}
        self.taken: dict[str, Step] = {}
        """The step that was last taken at each place."""

    def watchers(self) -> list[Watcher]:
        self._catch_up()
        return list(self._watchers.values())

    def renamed(self, step: Step) -> Step:
        self._catch_up()
        return with_captions(step, self._captions) if self._captions else step

    def take(self, place: str, step: Step) -> Step:
        """The step as repaired. While neither changes it is the same object, as a wait in progress needs."""
        self._catch_up()
        if self._written.get(place) is not step:
            self._written[place], self.taken[place] = step, self.renamed(step)
        return self.taken[place]

    def judging(self, place: str, step: Step) -> AbstractContextManager[object]:
        if not self._unaccepted:
            return nullcontext()
        places = (each for each in self._unaccepted if isinstance(each, str) and place.startswith(each))
        allowed = [
            set(self._unaccepted[each]) for each in (*aimed_at(step), *places) if each in self._unaccepted
        ]
        return self._judge(set.intersection(*allowed)) if allowed else nullcontext()

    def _catch_up(self) -> None:
        by_map = self._labels.repairs
        if self._known and all(map(is_, by_map, self._known)):
            return
        records = {id: record for some in by_map for id, record in some.items()}
        earlier, self._known = self._watchers, by_map
        self._captions, self._watchers, self._unaccepted, self._written = {}, {}, {}, {}
        for record in records.values():
            taught: list[Named | str] = [Named("label", label) for label in record.entries]
            if self.macro and record.macro == self.macro.key:
                self._captions |= record.captions
                taught += [Named("caption", new) for new in record.captions.values()]
                for watch in (Watch.of(**data) for data in record.watch):
                    self._watchers[watch] = earlier.get(watch) or Watcher(watch)
                    taught.append(self._watchers[watch].place)
            if not record.accepted:
                self._unaccepted |= dict.fromkeys(taught, record.allow_words)
