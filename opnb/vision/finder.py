"""The base class of finders, and the lookup of a saved finder's class by its kind."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeAlias

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame, Pixels, checked_frame
from opnb.core.geometry import Box, BoxLike
from opnb.core.match import Match

if TYPE_CHECKING:
    import pandas as pd

Role: TypeAlias = Literal["objects", "contents", "cells", "box", "unknown"]
"""What a map's entry stands for.

objects   The things that it finds, wherever they are: a Sprite, a Color, a phrase
contents  An area, with whatever is read in it: a Text with no pattern, a Table
cells     The fixed cells of a Grid
box       A Region
unknown   A saved finder whose class has not been imported
"""

finder_classes: list[type["Finder"]] = []
"""Every subclass, oldest first. Kinds are read at lookup, since unpickling sets them only later."""


class Matches(list[Match]):
    """A list of matches, the best first."""

    def to_pandas(self) -> "pd.DataFrame":
        """One row per match. `x` and `y` are its center."""
        import pandas as pd

        rows = [(m.label, m.center.x, m.center.y, m.box, m.score, m.text) for m in self]
        return pd.DataFrame(rows, columns=["label", "x", "y", "box", "score", "text"])


class Finder(ABC):
    """Looks for one kind of thing in a frame. Its result depends on that frame alone.

    Subclass it and write `find`. With `kind`, `to_data` and `from_data` too, it can be saved in a map.
    If it has a `region` attribute, a map takes that box over and passes it to `find`, so allow it to be None.
    """

    kind: ClassVar[str] = ""
    """The name under which a map saves it."""
    role: Role = "objects"
    label: str = ""
    """What its matches are called. A Map sets this to the finder's key."""

    @abstractmethod
    def find(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """One match per object, best first, in the frame's pixels. `region` narrows the search."""

    def near_misses(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """The few best candidates that were not good enough. `text` on each says why, where that is known."""
        return Matches()

    def to_data(self) -> Any:
        """What `from_data` needs, as JSON-like values. Each array, Frame or Font is saved as a file."""
        raise NotImplementedError("it has no to_data method")

    @classmethod
    def from_data(cls, data: Any) -> Self:
        """The finder that gave `data`. Tuples come back as lists."""
        raise NotImplementedError("it has no from_data method")

    def summary(self) -> str:
        """A few words for its card in the Studio."""
        return type(self).__name__

    def thumbnail(self) -> Pixels | None:
        """An RGB or RGBA picture for the Studio and the cockpit, if it has one."""
        return None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        kind = vars(cls).get("kind", "")
        if not isinstance(kind, str):
            raise BadArgument(f"{cls.__name__}.kind is a name such as 'ring', not {kind!r}.")
        # Running a cell again, or moving its class into a module, defines a kind for the second time.
        other = finder_class(kind)
        if other and other.__module__ not in ("__main__", cls.__module__):
            moved = other.__name__ == cls.__name__ and not other.__module__.startswith("opnb.")
            if not moved:
                owner = f"{other.__module__}.{other.__name__}"
                raise BadArgument(f"The kind {kind!r} belongs to {owner}. Choose another.")
        finder_classes.append(cls)


def finder_class(kind: str) -> type[Finder] | None:
    """The newest class that declares this kind, in any letter case."""
    declaring = (cls for cls in reversed(finder_classes) if vars(cls).get("kind"))
    return next((cls for cls in declaring if cls.kind.casefold() == kind.casefold()), None)


def searched_box(frame: Frame, own: Box | None, asked: BoxLike | None) -> Box | None:
    """Where a finder's own region and that of one call overlap, if they do."""
    return checked_frame(frame).clip(own).clip(frame.clip(asked))
