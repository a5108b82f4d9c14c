"""What an agent has made, and so may change."""

from dataclasses import dataclass, field


@dataclass
class Taught:
    """The map's entries and scenes and the macro files, as the agent left them.

    Once the user has changed one, it is theirs.
    """

    entries: dict[str, object] = field(default_factory=dict)
    scenes: dict[str, object] = field(default_factory=dict)
    macro_files: dict[str, bytes] = field(default_factory=dict)
