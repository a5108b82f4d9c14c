"""Finding a value in text, in the forms that pages, programs and error messages give it.

Escapes can be partial and nested, so they are undone in the text, a layer at a time. What changes a value as
a whole (letter case, Unicode normalisation, a charset, base64, hex) is applied to the value instead.
All of it works on bytes, since a percent escape stands for a byte in a charset that the text does not name.
"""

import html
import json
import re
import unicodedata
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from rapidfuzz.distance import Indel
from rapidfuzz.fuzz import partial_ratio_alignment

_CHARSETS = (
    *("utf-8", "latin-1", "cp1252", "cp1250", "iso8859-2", "iso8859-15", "cp1251", "koi8-r", "cp1253"),
    *("cp1254", "cp1255", "cp1256", "cp1257", "cp874", "cp932", "euc-jp", "gbk", "big5", "cp949"),
)
_MOST_LAYERS = 4
_SEPARATORS = b" \t\r\n+-:\\'\""
"""What wrapping, grouping and quoting put inside a value. They are ignored in one that is long enough."""
_LOOKALIKES = bytes.maketrans(b"0158i|", b"olsbll")
"""What OCR confuses, which is ignored along with the separators."""
# Anything shorter would turn up by chance.
_SHORTEST_WITHOUT_SEPARATORS = 8
_SHORTEST_ENCODED = 4
_CONTROLS = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"f": b"\f", b"v": b"\v"}


class _Escape(NamedTuple):
    pattern: re.Pattern[bytes]
    decode: Callable[[re.Match[bytes]], bytes]


def _decode_code(match: re.Match[bytes]) -> bytes:
    """The name of the group that matched says what its digits stand for."""
    kind = match.lastgroup or ""
    code = match[kind]
    if kind == "character":
        return _CONTROLS.get(code, code)
    if kind in ("byte", "octal"):
        return bytes([int(code, 16 if kind == "byte" else 8)])
    if kind == "utf16":
        return _utf8(bytes.fromhex(re.sub(rb"[%\\]u", b"", code).decode()).decode("utf-16-be", "replace"))
    return _utf8(chr(min(int(code.strip(b"uU{}"), 16), 0x10FFFF)))


def _escape(pattern: str, decode: Callable[[re.Match[bytes]], bytes] = _decode_code) -> _Escape:
    """In `pattern`, H is a hex digit."""
    return _Escape(re.compile(pattern.replace("H", "[0-9a-fA-F]").encode()), decode)


_ESCAPES = (
    _escape(r"%(?:(?P<byte>HH)|u(?P<utf16>[dD][89abAB]HH%uH{4}|H{4}))"),
    _escape(
        r"\\(?:x(?P<byte>HH)|u(?P<utf16>[dD][89abAB]HH\\uH{4}|H{4})|(?P<point>UH{8}|u\{H{1,6}\})"
        r"|(?P<octal>[0-3][0-7]{2})|(?P<character>[nrtbfv]|[^\w\x80-\xff]))"
    ),
    _escape(
        r"&(?:#\d{1,8};?|#[xX]H{1,8};?|\w{2,32};)", lambda match: _utf8(html.unescape(match[0].decode()))
    ),
)
_SEPARATOR_RUNS = _Escape(re.compile(b"[%s]+" % re.escape(_SEPARATORS)), lambda _: b"")


class _Unescaped:
    """Text with some escapes undone, which can tell where each of its bytes came from."""

    def __init__(self, data: bytes, source: "tuple[_Unescaped, _Escape] | None" = None) -> None:
        self.data, self._source = data, source

    def unescaped(self, escape: _Escape) -> "_Unescaped":
        return _Unescaped(escape.pattern.sub(escape.decode, self.data), (self, escape))

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        if self._source is None:
            return start, end
        starts, ends = self._origins
        return self._source[0].original_span(starts[start], ends[end - 1])

    @cached_property
    def _origins(self) -> tuple[list[int], list[int]]:
        assert self._source
        above, escape = self._source
        starts, ends, done = list[int](), list[int](), 0
        for match in escape.pattern.finditer(above.data):
            length = len(escape.decode(match))
            starts += [*range(done, match.start()), *[match.start()] * length]
            ends += [*range(done + 1, match.start() + 1), *[match.end()] * length]
            done = match.end()
        return [*starts, *range(done, len(above.data))], [*ends, *range(done + 1, len(above.data) + 1)]


def occurrences(data: bytes, values: Iterable[str]) -> list[tuple[int, int, str]]:
    """The start, end and value of each occurrence. They may overlap."""
    found, forms = [], {value: _forms(value) for value in values}
    for layer in _layers(data) if forms else ():
        packed = _Unescaped(layer.data.translate(None, _SEPARATORS), (layer, _SEPARATOR_RUNS))
        for index, searched in enumerate([layer, packed]):
            text = searched.data.lower().translate(_LOOKALIKES if index else None)
            for value, needles in forms.items():
                for needle in filter(text.__contains__, needles[index]):
                    hits = re.finditer(re.escape(needle), text)
                    found += [(*searched.original_span(*hit.span()), value) for hit in hits]
    return found


def misreadings(data: bytes, values: Iterable[str]) -> list[tuple[int, int, str]]:
    """Like `occurrences`, for a value or its percent-encoding as OCR gives it, with up to a fifth wrong."""
    packed = _Unescaped(data.translate(None, _SEPARATORS), (_Unescaped(data), _SEPARATOR_RUNS))
    found, text = [], packed.data.lower().translate(_LOOKALIKES)
    for value in values:
        # The letters of one alphabet share their first bytes, so other text is more alike by chance.
        similarity = 80 if sum(each.isascii() for each in value) >= 0.8 * len(value) else 92
        for form in {_utf8(value), quote(_utf8(value), safe="").encode()}:
            needle = form.lower().translate(_LOOKALIKES, _SEPARATORS)
            for span in (
                _alike(needle, text, similarity) if len(needle) >= _SHORTEST_WITHOUT_SEPARATORS else ()
            ):
                start, end = packed.original_span(*span)
                # Plain words, such as the one in "password1", are no misreading of it.
                if value.isalpha() or not data[start:end].replace(b" ", b"").isalpha():
                    found.append((start, end, value))
    return found


def _alike(needle: bytes, text: bytes, similarity: float) -> Iterator[tuple[int, int]]:
    """Each span of `text` that is that many percent like `needle`, from its first shared byte to its last."""
    # Without the padding, a part of the needle at either end of the text would score as the whole.
    padding = len(needle)
    rest = bytes(padding) + text + bytes(padding)
    while hit := partial_ratio_alignment(needle, rest, score_cutoff=similarity):
        shared = Indel.editops(needle, rest[hit.dest_start : hit.dest_end]).as_matching_blocks()[:-1]
        start, end = hit.dest_start + shared[0].b, hit.dest_start + shared[-1].b + shared[-1].size
        yield start - padding, end - padding
        rest = rest[:start] + bytes(end - start) + rest[end:]


def _layers(data: bytes) -> Iterator[_Unescaped]:
    """Each kind of escape is undone by itself, as what looks like another kind may be plain text."""
    seen, layers = {data}, [_Unescaped(data)]
    for _ in range(_MOST_LAYERS):
        yield from layers
        below = (
            layer.unescaped(escape)
            for layer in layers
            for escape in _ESCAPES
            if escape.pattern.search(layer.data)
        )
        layers = [*{layer.data: layer for layer in below if layer.data not in seen}.values()]
        seen.update(layer.data for layer in layers)
    yield from layers


@lru_cache(1024)
def _forms(value: str) -> tuple[set[bytes], set[bytes]]:
    """What to look for, in lower case: in text as it is, and in text without separators and lookalikes."""
    # A field drops line breaks, and a page trims and collapses white space.
    trimmed = {value, value.strip(), "".join(value.splitlines()), " ".join(value.split())} - {""}
    texts = {case(text) for text in trimmed for case in (str, str.lower, str.upper, str.casefold, str.title)}
    texts |= {unicodedata.normalize(form, text) for text in texts for form in ("NFC", "NFD", "NFKC", "NFKD")}
    texts |= {text.replace(" ", "\N{NO-BREAK SPACE}") for text in texts}
    forms = {form for text in texts for form in _in_charsets(text)}
    forms |= {form.replace(b" ", b"+") for form in forms}
    for text in trimmed:
        for charset in "utf-8", "latin-1", "cp1252", "ascii":
            misread = _utf8(text).decode(charset, "replace")
            # The value may itself hold what looks like an escape, which is undone with those round it.
            for quoted in misread, repr(misread)[1:-1], ascii(misread)[1:-1]:
                forms.update(layer.data for layer in _layers(_utf8(quoted)))
        if len(_utf8(text)) >= _SHORTEST_ENCODED:
            forms.update(_encoded(text))
    forms = {form.lower() for form in forms if form}
    packed = (form.translate(_LOOKALIKES, _SEPARATORS) for form in forms)
    return forms, {form for form in packed if len(form) >= _SHORTEST_WITHOUT_SEPARATORS}


def _in_charsets(text: str) -> Iterator[bytes]:
    yield _utf8(text)
    # Python's ascii() and JavaScript's escape() write a character below 256 as a byte.
    yield b"".join(each.encode("latin-1") if ord(each) < 256 else _utf8(each) for each in text)
    for charset in () if text.isascii() else _CHARSETS:
        # A form sends a character that its page's charset lacks as an HTML entity.
        with suppress(UnicodeError):
            yield text.encode(charset, "xmlcharrefreplace")


def _encoded(text: str) -> Iterator[bytes]:
    """Hex and base64, also of the value as it stands inside an address or JSON."""
    raw, wide = _utf8(text), text.encode("utf-16-le", "replace")
    escaped = [quote(raw, safe="!'()*"), quote(raw, safe=""), quote_plus(raw, safe="*")]
    escaped += [json.dumps(text, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)]
    yield wide
    for data in {raw, wide, text.encode("latin-1", "xmlcharrefreplace"), *map(_utf8, escaped)}:
        yield data.hex().encode()
        for encode in b64encode, urlsafe_b64encode:
            yield from (encode(data), encode(data).rstrip(b"="))
            # Inside longer data it starts at any of three offsets, and shares its end digits with neighbours.
            for offset in range(3):
                yield encode(bytes(offset) + data)[-(-offset * 8 // 6) : (offset + len(data)) * 8 // 6]


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
