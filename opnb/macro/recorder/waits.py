"""Choosing what to wait for after each gesture. A change counts only if the gesture seems to cause it."""

import math
from collections import Counter
from collections.abc import Sequence

from rapidfuzz import fuzz

from opnb.macro.model import builders
from opnb.macro.model.conditions import Condition, changed, gained, gone, stable, text, visible
from opnb.macro.model.steps import WAIT_TIMEOUT, Step
from opnb.macro.recorder.analysis import Take

_PAUSE_SECONDS = 0.4
_SAME_PHRASE = 85


def proof_of(take: Take, takes: Sequence[Take]) -> Condition | None:
    """What shows that the take has done its work, wherever on the screen it was done."""
    peers = [other for other in takes if other.kind == take.kind]
    # Things that get clicked come and go by themselves, and so does whatever changes on other occasions.
    clicked = {other.named.label for other in takes if other.named}
    signs = [
        (label, sign)
        for label in take.effect.counts
        if label not in clicked
        and (sign := _sign(take, label)) is not None
        and all(_sign(peer, label) == sign for peer in peers)
    ]
    if signs and len(peers) > 1:
        return signs[0][1]
    if phrase := take.effect.phrase:
        phrases = filter(None, (peer.effect.phrase for peer in peers))
        spellings = Counter(other for other in phrases if fuzz.ratio(phrase, other) >= _SAME_PHRASE)
        return text(spellings.most_common(1)[0][0], new=True)
    others = [other for other in takes if other is not take]
    return next((sign for label, sign in signs if all(_sign(other, label) != sign for other in others)), None)


def wait_after(
    take: Take, proof: Condition | None, following: Take | None, longest_pause: float
) -> list[Step]:
    timeout = max(WAIT_TIMEOUT, math.ceil(2 * longest_pause))
    if following and following.verb == "answer":
        return []
    if proof is not None:
        return [builders.wait(proof, timeout)]
    if following and following.appeared and following.named:
        return [builders.wait(visible(following.named.label), timeout)]
    if following and take.effect.area and take.effect.pause >= _PAUSE_SECONDS:
        # This may have changed by chance, so it is awaited only for about as long as the person waited.
        settled = changed(take.effect.area) & stable(take.effect.area)
        return [builders.wait(settled, math.ceil(longest_pause) + 1, required=False)]
    return []


def _sign(take: Take, label: str) -> Condition | None:
    before, after = take.effect.counts.get(label, (0, 0))
    if after > before:
        return gained(label) >= 1
    return gone(label) if before and not after else None
