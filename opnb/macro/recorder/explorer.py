"""The Explorer."""

import time
from collections.abc import Callable

from opnb.macro.recorder.gestures import Gesture
from opnb.macro.recorder.proposal import SceneProposal, propose
from opnb.macro.recorder.recorder import SteeringListener
from opnb.macro.recorder.tour import Tour
from opnb.macro.recorder.views import MotionSampler

_REACTION_SECONDS = 0.2
"""What changes this soon after a gesture is its effect."""


class Explorer(SteeringListener):
    """Proposes scenes, what recognises each and their exits, from a person's walk through a program.

    >>> explorer = Explorer(bot).start()    # now visit each screen, in the cockpit
    >>> proposal = explorer.stop()
    >>> proposal.accept({"daily-deals": "shop"})
    """

    def stop(self) -> SceneProposal:
        """The map stays as it is until the proposal is accepted."""
        asked = time.monotonic()
        frame, now = self._finish()
        if frame:
            self._tour.arrive(self._motion.screen(frame, self._quiet_since, asked), now)
        screens = propose(self._tour, self._draft, self._warn)
        return SceneProposal(self._map, self._draft, screens, private=self._surface.private)

    def discard(self) -> None:
        """Stop without proposing anything."""
        self._finish()

    def _begin(self) -> None:
        self._map, self._draft = self._controller.map, self._controller.map.copy()
        self._draft.scene_thumbnails.update(self._map.scene_thumbnails)
        self._tour, self._quiet_since = Tour(self._draft, self._warn), 0.0
        self._motion = MotionSampler(self._surface)
        self._listening.callback(self._motion.close)

    def _analysis_of(self, gesture: Gesture) -> Callable[[], None]:
        seen = self._motion.screen(gesture.frame, self._quiet_since, gesture.began)
        self._quiet_since = gesture.ended + _REACTION_SECONDS
        return lambda: self._tour.add(gesture, seen)
