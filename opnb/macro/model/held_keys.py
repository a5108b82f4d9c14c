"""The keys that a run keeps down across its steps."""

from opnb.surfaces.keys import parse_chord
from opnb.surfaces.surface import Surface


class HeldKeys:
    """It outlives a pause and an ending, which release the keys, so that they can be pressed again."""

    def __init__(self) -> None:
        self._holders: dict[str, set[object]] = {}
        """What wants each key down: None for `key_down`, or the `hold` step that is waiting."""

    def __bool__(self) -> bool:
        return bool(self._holders)

    def add(self, keys: str, holder: object = None) -> None:
        for key in parse_chord(keys):
            self._holders.setdefault(key, set()).add(holder)

    def forget(self, keys: str) -> None:
        names = set(map(_name, parse_chord(keys)))
        self._holders = {key: holders for key, holders in self._holders.items() if _name(key) not in names}

    def let_go(self, holder: object, surface: Surface) -> None:
        """Release the keys that nothing but `holder` wants down."""
        for key, holders in reversed(list(self._holders.items())):
            if holders == {holder}:
                if _is_down(key, surface):
                    surface.key_up(key)
                del self._holders[key]
            holders.discard(holder)

    def press(self, surface: Surface) -> bool:
        """Press those that are up, and say whether there were any."""
        missing = [key for key in self._holders if surface.live and not _is_down(key, surface)]
        for key in missing:
            surface.key_down(key)
        return bool(missing)

    def still_down(self, surface: Surface) -> "HeldKeys":
        kept = HeldKeys()
        kept._holders = {key: {None} for key in self._holders if _is_down(key, surface)}
        return kept


def _name(key: str) -> str:
    return key.lower() if len(key) == 1 else key


def _is_down(key: str, surface: Surface) -> bool:
    return _name(key) in surface.held
