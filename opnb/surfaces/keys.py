"""The names that people write for keys, turned into W3C key values."""

import re
import unicodedata

from opnb.core.errors import BadArgument, suggest

MODIFIERS = ("Control", "Shift", "Alt", "Meta")

NAMED_KEYS = (
    *MODIFIERS,
    *("Enter", "Tab", "Backspace", "Delete", "Escape", "Insert", "Home", "End", "PageUp", "PageDown"),
    *("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"),
    *("CapsLock", "NumLock", "ScrollLock", "PrintScreen", "Pause", "ContextMenu"),
    *(f"F{number}" for number in range(1, 25)),
)

# PyAutoGUI's, Playwright's and X11's spellings, in lower case and without separators.
_ALIASES = {
    "Control": "ctrl ctrlleft ctrlright controll controlr controlleft controlright",
    "Shift": "shiftl shiftr shiftleft shiftright",
    "Alt": "option altl altr altleft altright",
    "Meta": "cmd command win super superl superr winleft winright metaleft metaright",
    "Enter": "return kpenter numpadenter",
    "Delete": "del",
    "Escape": "esc",
    "Insert": "ins",
    "PageUp": "pgup prior",
    "PageDown": "pgdn next",
    "ArrowUp": "up",
    "ArrowDown": "down",
    "ArrowLeft": "left",
    "ArrowRight": "right",
    "PrintScreen": "print prtsc",
    "ContextMenu": "menu apps",
    " ": "space spacebar",
    "+": "plus",
    "-": "minus",
    "=": "equal",
    ",": "comma",
    ".": "period",
    "/": "slash",
    "\\": "backslash",
    ";": "semicolon",
    "'": "quote apostrophe",
    "`": "backquote grave",
    "[": "bracketleft",
    "]": "bracketright",
}
_BY_NAME = {key.lower(): key for key in NAMED_KEYS} | {
    alias: key for key, aliases in _ALIASES.items() for alias in aliases.split()
}
CONTROL_CHARACTERS = {"\n": "Enter", "\r": "Enter", "\t": "Tab", "\b": "Backspace"}


def check_typeable(character: str) -> str:
    """Refuse control characters and halves of surrogate pairs, which are not text."""
    if unicodedata.category(character) in ("Cc", "Cs"):
        raise BadArgument(
            f"The character U+{ord(character):04X} cannot be typed. To send a key, use press()."
        )
    return character


def parse_key(name: str) -> str:
    """One character, or one of `NAMED_KEYS`."""
    if len(name) == 1 and (name.isprintable() or name in CONTROL_CHARACTERS):
        return CONTROL_CHARACTERS.get(name, name)
    plain = re.sub(r"[\s_-]", "", name).lower()
    if physical := re.fullmatch(r"key([a-z])|digit([0-9])", plain):
        return physical[1] or physical[2]
    if plain not in _BY_NAME:
        raise BadArgument(f"{name!r} is not a key. {suggest(name, _BY_NAME)} To enter text, use type().")
    return _BY_NAME[plain]


def parse_chord(chord: str) -> tuple[str, ...]:
    """The keys of a chord such as "ctrl+shift+t", in the order that they go down."""
    if not isinstance(chord, str) or not chord:
        raise BadArgument(f"Name a key or a chord, such as 'enter' or 'ctrl+a', not {chord!r}.")
    # A '+' that starts the chord or follows a joining '+' is the plus key itself.
    names = re.split(r"(?<=[^+])\+", chord)
    keys = [parse_key(name.strip() or name) for name in names]
    if len(keys) == 1:
        return (keys[0],)
    # "Ctrl+A" is how menus write select all: only a named Shift makes a letter a capital.
    in_case = str.upper if "Shift" in keys else str.lower
    return tuple(in_case(key) if len(key) == 1 and key.isascii() else key for key in keys)
