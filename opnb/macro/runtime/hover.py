"""Telling what a click did from what the pointer and the focus only make a control look like.

A control that has vanished or been replaced is believed at once. One that keeps its shape in another style
is probed: the pointer leaves it, any fade ends, and a browser draws it without the focus. Only what differs
in every one of those pictures is real.
"""

import time
from collections.abc import Callable, Iterable
from weakref import ref

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.macro.model.conditions import Label
from opnb.macro.runtime import appearance, page_styles
from opnb.macro.runtime.frame_cache import FrameCache, changed_mask, changed_pixels, same_in
from opnb.macro.runtime.pointer_history import HoverProbe, PointerHistory, PointerVisit, Search
from opnb.macro.runtime.prober import CONTROL_REACH, FADE_SECONDS, Prober
from opnb.vision.finder import Matches

GLOW = 8
"""How far beyond a control its ring or shadow may reach. Like the other distances, it is for scale 1."""
_TOOLTIP_REACH = 300
_CARET_SHARE = 0.02


class Hover:
    def __init__(self, frames: FrameCache, history: PointerHistory) -> None:
        self.history = history
        self.prober = Prober(frames, history)
        self._frames = frames
        self._restyled: tuple[Box, ref[Frame], ref[Frame], bool] | None = None

    def note(self, point: Point, box: Box, label: Label | None, button: str | None) -> None:
        """The pointer is about to go to `point`, on the control in `box`."""
        history, frame, now = self.history, self._frames.now.frame, time.monotonic()
        pointer, last = self._frames.surface.pointer, self._resting()
        control = self.prober.padded(box, GLOW)
        hovered = bool(pointer and control.contains(pointer))
        away = None if hovered else pointer
        if last and (hovered or same_in(box, last.arrival, frame)):
            away = None if last.away and control.contains(last.away) else last.away
        same = next((p for p in (last, history.acted) if p and p.box.contains(point)), None)
        if pointer:
            history.left_at.append((pointer, now))
        fading = any(control.contains(at) and now - left < FADE_SECONDS for at, left in history.left_at)
        previous, last_control = history.acted, None
        if previous and previous is not same and previous.arrival.size == frame.size:
            area = self.prober.padded(previous.box, GLOW)
            last_control = area, previous.arrival.pixels[area.slices].copy()
        arrival = same.arrival if same and same.arrival.size == frame.size else frame
        history.latest = PointerVisit(
            point, box, label, button, frame, arrival, away, hovered, fading, last_control
        )
        history.acted = history.latest if button else history.acted

    # Labels

    def find(self, label: Label, region: str | Box | None = None, *, any_will_do: bool = False) -> Matches:
        """A label's matches, with one that only its hover, pressed or focus look keeps from matching."""
        frames, search = self._frames, (label, region)
        matches = frames.find(label, region)
        # Reading takes no notice of a caption's colours.
        if not frames.surface.live or frames.labels.phrase_finder(label):
            return matches
        if not (suspect := self._suspect(search, matches, any_will_do)):
            return matches
        match, plain, visit = suspect
        box = self.prober.padded(match.box, GLOW)
        stays = self.prober.must_return or not (visit and visit.button)
        if not (probe := self.prober.probe(box, match.box, plain, visit, come_back=stays)):
            sprite = frames.labels.sprite(label)
            old = (
                sprite.images[0][..., :3] if sprite else (plain or frames.now.frame).pixels[match.box.slices]
            )
            faded = appearance.is_faded(old, frames.now.frame.pixels[match.box.slices])
            return matches if faded else _merged(matches, [match])
        if search not in probe.found:
            probe.found[search] = frames.labels.find(label, probe.looks[-1], region)
        hidden = [each for each in probe.found[search] if box.contains(each.center)]
        if not hidden and plain and probe.has_focus and self._only_has_focus(box, plain, probe.looks[-1]):
            hidden = [match]
        return _merged(frames.find(label, region), hidden)

    def _suspect(
        self, search: Search, matches: Matches, any_will_do: bool
    ) -> tuple[Match, Frame | None, PointerVisit | None] | None:
        """A match that may be hidden by its style, with a frame in which it matched, if one is known."""
        frames, resting = self._frames, self._resting()
        frame, pointer, label = frames.now.frame, frames.surface.pointer, search[0]
        if resting and self._opened_menu(resting):
            return None
        for visit in (resting,) if resting is self.history.acted else (resting, self.history.acted):
            if not visit or (matches and any_will_do and visit.label != label):
                continue
            if any(each.box.contains(visit.point) for each in matches):
                continue
            for plain in (visit.before,) if visit.before is visit.arrival else (visit.before, visit.arrival):
                if self._is_restyled(visit.box, plain):
                    for match in self._found_earlier(visit, search, plain):
                        under = match.box.contains(visit.point)
                        if under and appearance.keeps_shape(match.box, plain, frame):
                            return match, plain, visit
        # The control may have appeared under the pointer, or someone else may have put the pointer on it.
        if not pointer or (matches and any_will_do) or any(each.box.contains(pointer) for each in matches):
            return None
        sprite, area = frames.labels.sprite(label), frames.labels.box(search[1], frame)
        box = appearance.restyled_sprite(sprite, frame, pointer) if sprite and area else None
        if not (sprite and box and area and area.contains(box.center)):
            return None
        if resting and not resting.was_hovered and same_in(box, resting.arrival, frame):
            return None
        return Match(sprite.label, box, box.center, sprite.threshold), None, resting

    def _only_has_focus(self, box: Box, plain: Frame, look: Frame) -> bool:
        if plain.size != look.size:
            return False
        old, new = plain.pixels[box.slices], look.pixels[box.slices]
        changed = changed_mask(old, new)
        rest = appearance.without_focus_marks(changed, old, new, look.scale)
        return bool(rest.sum() < changed.sum() and rest.mean() <= _CARET_SHARE)

    # Changes

    def changed_pixels(self, region: Box, before: Frame, enough: float) -> int:
        """How many pixels differ from `before`, less the style of the control that was clicked then."""
        frames, visit = self._frames, self.history.acted
        count = changed_pixels(region, before, frames.now.frame)
        if count < enough or not visit or visit.before is not before or not frames.surface.live:
            return count
        control = self.prober.padded(visit.box, GLOW)
        if region in visit.proven or not region.clip(control) or not self._is_restyled(visit.box, before):
            return count
        is_real = self._shows_known_effect(control, before) or self._opened_menu(visit)
        # Waiting for a known effect may have brought a newer frame, without the pressed look.
        count = changed_pixels(region, before, frames.now.frame)
        if is_real or count < enough:
            return count
        near = region.clip(self.prober.padded(visit.box, *CONTROL_REACH)) or region
        doubtful = [near, visit.last_control and visit.last_control[0].clip(region)]
        if count - sum(changed_pixels(box, before, frames.now.frame) for box in doubtful if box) >= enough:
            return count
        pointer = frames.surface.pointer
        probe = self.prober.probe(near, visit.box, before, visit, come_back=self.prober.must_return)
        if not probe or any(look.size != before.size for look in probe.looks):
            return count
        real = self._real_change(region, visit, probe)
        if (count := int(real.sum())) >= enough:
            visit.proven.add(region)
            if (own := control.clip(region)) and real[own.shift(-region.x, -region.y).slices].sum() >= enough:
                pictures = (frame.pixels[control.slices].copy() for frame in (before, probe.shown))
                self.history.effects.append((control, next(pictures), next(pictures)))
            # The next step may rely on the pointer being where it clicked.
            if pointer and pointer != frames.surface.pointer:
                self.prober.move(pointer)
        return count

    def _real_change(self, region: Box, visit: PointerVisit, probe: HoverProbe) -> appearance.Mask:
        old, looks = visit.before.pixels, [look.pixels[region.slices] for look in probe.looks]
        real = appearance.unexplained(old[region.slices], looks, fading=visit.may_be_fading)
        if visit.last_control and (box := visit.last_control[0].clip(region)):
            area, plain = visit.last_control
            reverted = plain[box.shift(-area.x, -area.y).slices], probe.looks[-1].pixels[box.slices]
            real[box.shift(-region.x, -region.y).slices] &= changed_mask(*reverted)
        if not probe.has_focus or not real.any():
            return real
        # A ring is recognised whole, though the region may hold only a part of it.
        around = region.union(self.prober.padded(visit.box, *CONTROL_REACH))
        pictures = old[around.slices], probe.looks[-1].pixels[around.slices]
        rest = appearance.without_focus_marks(changed_mask(*pictures), *pictures, probe.shown.scale)
        return real & rest[region.shift(-around.x, -around.y).slices]

    def _shows_known_effect(self, control: Box, before: Frame) -> bool:
        old = before.pixels[control.slices]
        known = [new for box, was, new in self.history.effects if box == control and (old == was).all()]

        def shows(frame: Frame) -> bool:
            return frame.size == before.size and any(
                (frame.pixels[control.slices] == new).all() for new in known
            )

        # The pressed look may outlast the press by a frame or two.
        if known and not shows(self._frames.now.frame) and self.prober.can_probe():
            self._frames.invalidate()
            self.prober.settle(control, shows)
        return shows(self._frames.now.frame)

    # Tooltips

    def uncover(
        self,
        missing: Iterable[Search],
        found: Callable[[], bool],
        last_chance: bool,
        *,
        after_move: bool = True,
    ) -> bool:
        """Move off a tooltip that may hide something, and say whether it is `found` then. If not, go back.

        Leaving may close a hover menu. So until the last chance, it takes having seen the thing nearby.
        Without `after_move`, a pointer that was only moved, and so is meant to hover, stays.
        """
        frames, visit = self._frames, self._resting()
        frame, pointer = frames.now.frame, frames.surface.pointer
        if not (pointer and frame.box.contains(pointer) and self.prober.can_probe()):
            return False
        if not after_move and not (visit and visit.button):
            return False
        reach = self.prober.padded(Box(*pointer, 1, 1), _TOOLTIP_REACH)
        if visit and visit.arrival.size == frame.size:
            arrival, control = visit.arrival, self.prober.padded(visit.box, GLOW).clip(reach) or reach
            if changed_pixels(reach, arrival, frame) <= changed_pixels(control, arrival, frame):
                return False
            earlier = (match for each in missing for match in self._found_earlier(visit, each, arrival))
            covered = not visit.uncovered and any(
                match.box.clip(reach) and not match.box.contains(pointer) for match in earlier
            )
            if not covered and (not last_chance or self._opened_menu(visit)):
                return False
            visit.uncovered = True
        elif not last_chance:
            return False
        self.prober.move(self.prober.away(visit, Box(*pointer, 1, 1)))
        page_styles.await_transitions(frames.surface)
        self.prober.settle(reach, lambda _: found())
        if found():
            return True
        self.prober.move(pointer)
        self.prober.settle(reach, lambda now: same_in(reach, frame, now))
        return False

    # Shared

    def _resting(self) -> PointerVisit | None:
        latest = self.history.latest
        return latest if latest and latest.point == self._frames.surface.pointer else None

    def _is_restyled(self, box: Box, before: Frame) -> bool:
        """A verify and the next step's search ask this of the same frames."""
        frame = self._frames.now.frame
        last = self._restyled
        if not (last and last[0] == box and last[1]() is before and last[2]() is frame):
            changed = not same_in(self.prober.padded(box, GLOW), before, frame)
            answer = changed and appearance.keeps_shape(box, before, frame)
            last = self._restyled = box, ref(before), ref(frame), answer
        return last[3]

    def _opened_menu(self, visit: PointerVisit) -> bool:
        """A game's context menu lies over the thing that was clicked, and closes when the pointer leaves."""
        if visit.button not in ("right", "middle"):
            return False
        boxes = self.prober.padded(visit.box, CONTROL_REACH[1]), self.prober.padded(visit.box, GLOW)
        around, inside = (changed_pixels(box, visit.before, self._frames.now.frame) for box in boxes)
        return around > inside

    def _found_earlier(self, visit: PointerVisit, search: Search, frame: Frame) -> Matches:
        if (key := (search, frame is visit.before)) not in visit.found:
            visit.found[key] = self._frames.labels.find(search[0], frame, search[1])
        return visit.found[key]


def _merged(matches: Matches, more: list[Match]) -> Matches:
    new = [match for match in more if not any(each.box.contains(match.center) for each in matches)]
    return Matches(sorted([*matches, *new], key=lambda match: -match.score)) if new else matches
