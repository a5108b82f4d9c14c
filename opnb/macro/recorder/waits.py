"""Choosing what to wait for after each gesture. A change counts only if the gesture seems to cause it."""

import math
from collections import Counter
from collections.abc import Sequence

from rapidfuzz import fuzz

from opnb.macro.model import builders
from opnb.macro.model.conditions import Condition, changed, gained, gone, stable, text
from opnb.macro.model.steps import WAIT_TIMEOUT, Step
from opnb.macro.recorder.analysis import RecordedAction

_PAUSE_SECONDS = 0.4
_SETTLING_SECONDS = 2
_SAME_PHRASE = 85


def proof_of(action: RecordedAction, actions: Sequence[RecordedAction]) -> Condition | None:
    """What shows that the action has done its work, wherever on the screen it was done."""
    peers = [other for other in actions if other.kind == action.kind]
    # Things that get clicked come and go by themselves, and so does whatever changes on other occasions.
    clicked = {other.pointed.label for other in actions if other.pointed}
    clicked |= {other.pointed.unique or "" for other in actions if other.pointed}
    signs = [
        (label, sign)
        for label in action.effect.counts
        if label not in clicked
        and (sign := _sign(action, label)) is not None
        and all(_sign(peer, label) == sign for peer in peers)
    ]
    if signs and len(peers) > 1:
        return signs[0][1]
    if phrase := action.effect.phrase:
        phrases = filter(None, (peer.effect.phrase for peer in peers))
        spellings = Counter(other for other in phrases if fuzz.ratio(phrase, other) >= _SAME_PHRASE)
        return text(spellings.most_common(1)[0][0], new=True)
    others = [other for other in actions if other is not action]
    return next((sign for label, sign in signs if all(_sign(other, label) != sign for other in others)), None)


def wait_after(
    action: RecordedAction, proof: Condition | None, following: RecordedAction | None, longest_pause: float
) -> list[Step]:
    timeout = max(WAIT_TIMEOUT, math.ceil(2 * longest_pause))
    if following and following.builder == "answer":
        return []
    if proof is not None:
        return [builders.wait(proof, timeout)]
    if following and following.appeared and (pointed := following.pointed):
        waits = [builders.wait(pointed.present, timeout)]
        # A page that is still scrolling or unfolding would slide from under the click.
        place = pointed.match.box if pointed.written else pointed.label
        settling = builders.wait(stable(place), _SETTLING_SECONDS, required=False)
        return [*waits, settling] if pointed.control else waits
    if following and action.effect.area and action.effect.pause >= _PAUSE_SECONDS:
        # This may have changed by chance, so it is awaited only for about as long as the person waited.
        settled = changed(action.effect.area) & stable(action.effect.area)
        return [builders.wait(settled, math.ceil(longest_pause) + 1, required=False)]
    return []


def _sign(action: RecordedAction, label: str) -> Condition | None:
    before, after = action.effect.counts.get(label, (0, 0))
    if after > before:
        return gained(label) >= 1
    return gone(label) if before and not after else None
