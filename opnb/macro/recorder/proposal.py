"""From a tour to scenes that the user can name and accept."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import reduce
from operator import and_, or_

from opnb.core.errors import BadArgument, suggest
from opnb.core.geometry import Box
from opnb.core.text import numbered
from opnb.macro.model.conditions import Condition
from opnb.macro.model.scenes import UNKNOWN, Scene
from opnb.macro.model.steps import Step
from opnb.macro.recorder.scene_marks import mark_of, name_for, selection_of
from opnb.macro.recorder.tour import TakenExit, Tour, VisitedScene
from opnb.macro.recorder.views import SeenScreen, panel_over, shows_in
from opnb.macro.scenes.scenes import Scenes
from opnb.vision.map import Map
from opnb.vision.map.content import checked_label
from opnb.vision.map.scenes import SceneThumbnail


class SceneProposal:
    """What an Explorer found. It draws as a graph, and the map stays as it is until `accept`."""

    def __init__(self, map: Map, draft: Map, screens: dict[str, SeenScreen], *, private: bool) -> None:
        self.scenes = Scenes(draft)
        """The proposed scenes, together with those that the map had."""
        self.names = list(screens)
        """The proposed name of each new scene, in the order that they were seen."""
        self._map, self._draft, self._screens, self._private = map, draft, screens, private
        self._labels = set(map)
        self.changed = [name for name, scene in self.scenes.items() if scene != Scenes(map).get(name)]
        """The new scenes, and the known ones that have gained an exit."""
        for name, seen in screens.items():
            draft.scene_thumbnails[name] = SceneThumbnail.of(seen.frame, private=private)

    def accept(self, names: Mapping[str, str | None] | None = None) -> list[str]:
        """Add the scenes to the map, pin a frame of each, and give the names of those that changed.

        `names` goes from a proposed name to yours. Scenes with one name become one, and None leaves one out.
        """
        for wrong in (names or {}).keys() - set(self.names):
            raise BadArgument(f"No new scene is called {wrong!r}. {suggest(wrong, self.names)}")
        chosen: dict[str, str | None] = {name: name for name in self.scenes}
        chosen |= {old: new if new is None else checked_label(new) for old, new in (names or {}).items()}
        if UNKNOWN in chosen.values():
            raise BadArgument(f"{UNKNOWN!r} is not free as a name. Choose another.")
        changes: dict[str, Scene] = {}
        existing = Scenes(self._map)
        for old, scene in self.scenes.items():
            if (name := chosen[old]) and old in self.changed:
                exits = {new: steps for to, steps in scene.exits.items() if (new := chosen.get(to, to))}
                exits.pop(name, None)
                changes[name] = _merged(changes.get(name) or existing.get(name), replace(scene, exits=exits))
        self._save(changes, {new: self._screens[old] for old in self.names[::-1] if (new := chosen[old])})
        return list(changes)

    def _save(self, changes: dict[str, Scene], screens: dict[str, SeenScreen]) -> None:
        """Everything is put together in a copy, so that the map gets all of it or none."""
        map, whole = self._map, self._map.copy()
        content, draft = map.snapshot(), self._draft.snapshot()
        content = content if content.screen else content.rebased(draft.screen)
        entries = draft.rebased(content.screen).entries
        cut = {label: entry for label, entry in entries.items() if label not in self._labels}
        if taken := next(
            (label for label in cut if content.entries.get(label, cut[label]) != cut[label]), None
        ):
            raise BadArgument(f"The map has gained a {taken!r} meanwhile. Rename that, and accept again.")
        nodes = (
            node
            for name, scene in changes.items()
            for _, part in scene.parts(name)
            for _, node in part.walk()
        )
        used = {value for node in nodes for value in node.given().values() if isinstance(value, str)}
        for label in reversed(cut):
            used |= {cut[label].depends_on or label} if label in used else set()
        whole.restore(replace(content, entries=content.entries | {k: e for k, e in cut.items() if k in used}))
        whole.change_scenes(changes, {})
        for name, seen in screens.items():
            map.scene_thumbnails[name] = SceneThumbnail.of(seen.frame, private=self._private)
            if not self._private:
                whole.pin(whole.frames.add(seen.frame, name), expect={})
        map.restore(whole.snapshot())

    def __repr__(self) -> str:
        return f"<SceneProposal: {', '.join(self.names) or 'no new scene'}>"

    def _repr_html_(self) -> str | None:
        return self.scenes._repr_html_()


def propose(tour: Tour, draft: Map, warn: Callable[[str], None]) -> dict[str, SeenScreen]:
    """Add the tour's scenes and exits to `draft`. Gives a screen of each new scene, by its name."""
    scenes = Scenes(draft)
    closings: dict[VisitedScene, TakenExit] = {}
    own = {scene: scene.screens for scene in tour.scenes}
    for taken in tour.exits:
        if taken.start not in closings and (panel := _panel_over(taken.start, taken.end)):
            closings[taken.start], own[taken.start] = (
                taken,
                [seen.only(panel) for seen in taken.start.screens],
            )
    names = _known(tour, scenes, closings)
    # Reading a whole frame is slow, which matters only where the screen does not keep still.
    still = not any(seen.moving.mean() > 0.01 for each in tour.scenes for seen in each.screens)
    # A popup outranks what it lies on, so that may show through it.
    rivals = {
        scene: [
            each for each in tour.scenes if each is not scene and (scene in closings or each not in closings)
        ]
        for scene in tour.scenes
        if scene not in names
    }
    marks = {scene: scenes[name].when for scene, name in names.items()}
    for scene, others in rivals.items():
        taken_names = {*scenes, *names.values()}
        stem = next(each for each in numbered("scene") if each not in taken_names)
        marks[scene] = mark = mark_of(draft, own[scene], _screens(others), stem, whole_frame=still)
        names[scene] = next(each for each in numbered(name_for(mark) or stem) if each not in taken_names)
    for scene, others in rivals.items():
        when = marks[scene]
        if when is None:
            when = _weaker_mark(draft, scene, {each: marks[each] for each in others}, names[scene], still)
        if when is None:
            warn(f"Nothing tells the screen {names.pop(scene)!r} from the others, so it was left out.")
        else:
            scenes.add(names[scene], when, dismiss=closings[scene].steps if scene in closings else None)
    for taken in tour.exits:
        if taken.start in names and closings.get(taken.start) is not taken:
            _add_exit(draft, taken, names, closings)
    # A popup that an exit opens is part of the graph, and so needs its way back.
    opened = {name for scene in scenes.values() for name in scene.exits}
    for popup, taken in closings.items():
        if names.get(popup) in opened:
            _add_exit(draft, taken, names, {})
    return {names[scene]: scene.screens[0] for scene in rivals if scene in names}


def _screens(scenes: Iterable[VisitedScene]) -> list[SeenScreen]:
    return [seen for scene in scenes for seen in scene.screens]


def _weaker_mark(
    map: Map, scene: VisitedScene, rivals: Mapping[VisitedScene, Condition | None], stem: str, still: bool
) -> Condition | None:
    """For a scene that shows in full under others, or one that scrolls, so that nothing stays in view."""
    first, last = scene.screens[0], scene.screens[-1]
    above = {
        each: mark for each, mark in rivals.items() if mark is not None and shows_in(first, each.screens[0])
    }
    others = _screens(rivals.keys() - above.keys())
    for groups in [scene.screens], [[first], [last]]:
        found = [mark_of(map, group, others, stem, whole_frame=still) for group in groups]
        if marks := [mark for mark in found if mark is not None]:
            return reduce(and_, (~mark for mark in above.values()), reduce(or_, marks))
    return None


def _panel_over(top: VisitedScene, under: VisitedScene) -> Box | None:
    panels = (panel_over(one, other) for one in top.screens[:2] for other in under.screens)
    return next(filter(None, panels), None)


def _known(tour: Tour, scenes: Scenes, closings: Mapping[VisitedScene, TakenExit]) -> dict[VisitedScene, str]:
    """The scenes that the map has already. What lies under a new popup is not that popup."""
    claims = {each: scenes.on(each.screens[0].frame)[:1] for each in tour.scenes}
    return {
        each: found[0]
        for each, found in claims.items()
        if found and not (each in closings and not scenes[found[0]].dismiss)
    }


def _add_exit(
    draft: Map,
    taken: TakenExit,
    names: Mapping[VisitedScene, str],
    closings: Mapping[VisitedScene, TakenExit],
) -> None:
    scenes, start, end, steps = Scenes(draft), names[taken.start], taken.end, taken.steps
    # A popup that came up over the next scene is no part of the way there.
    under = closings[end].end if end in closings else taken.start
    if under is not taken.start and not _panel_over(taken.start, under):
        end = under
    if (name := names.get(end, start)) == start or name in scenes[start].exits:
        return
    if taken.chosen and taken.start.axis:
        selected = selection_of(draft, taken.chosen, taken.start.screens, name)
        steps = steps if selected is None else taken.by_cursor(selected)
    exits: dict[str, tuple[Step, ...]] = {**scenes[start].exits, name: steps}
    draft.change_scenes({start: replace(scenes[start], exits=exits)}, {})


def _merged(one: Scene | None, other: Scene) -> Scene:
    if one is None:
        return other
    assert one.when is not None
    assert other.when is not None
    when = one.when if one.when == other.when else one.when | other.when
    return Scene(when, {**other.exits, **one.exits}, one.dismiss or other.dismiss)
