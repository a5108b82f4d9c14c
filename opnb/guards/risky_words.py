"""Finding risky words in a control's label, in the major languages and as symbols."""

import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import regex

RISKY_WORDS = (
    *("pay", "buy", "order", "sell", "withdraw", "transfer", "send", "delete"),
    *("purchase", "checkout", "payment", "resend", "reorder", "preorder"),
)

_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
# "Check out now" is a checkout, and "Check out our blog" is not.
_CHECK_OUT = regex.compile(r" check out (?=$|(now|with|as|securely|\d+) )")
# Scripts that put no space between words, or between a word and its endings.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー"
_WORD = regex.compile(rf"[{_UNSPACED}]+|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+|\d+", regex.V1)
# Harmless phrases that hold a risky word, such as those for "Sent", "Purchase history" and "Clipboard".
_HARMLESS = regex.compile(
    r"已\w\w|\w\w(?=済|履歴|者|记录|記錄|紀錄|历史|歷史| ?내역|됨|된)|ยอดขาย|ขายดี|ผู้ขาย|ผู้ซื้อ|ลบ(?=ั|ู|ล้าง)"
    r"|送信先|내보내기|área de transferência|poista\b.* käytöstä"
)
# Invisible characters, and the vowel signs and stretching that Arabic and Hebrew may leave out.
_IGNORED = regex.compile(r"[\p{Cf}\p{Variation_Selector}\u0591-\u05c7\u064b-\u065f\u0640]|(?<=i)\u0307")
_SHORTEST_WITHOUT_ACCENTS = 6


def plain(text: str) -> str:
    """The words in lower case, one space apart. Characters that show as nothing do not split a word."""
    return " ".join(_WORD.findall(_IGNORED.sub("", unicodedata.normalize("NFKC", text).casefold())))


def has_words(label: str) -> bool:
    return bool(regex.search(r"\p{L}{2}", label))


def first_of(words: Iterable[str], label: str) -> str | None:
    """The first of the English `words` that a label says, in any language that the table has."""
    text = _HARMLESS.sub(" ", _CHECK_OUT.sub(" checkout ", f" {plain(label)} "))
    # Chinese buttons often have a space between their two characters.
    text = regex.sub(r"(?<= \p{Han}) (?=\p{Han} )", "", text)
    symbols = set(label) & {"🗑"} if has_words(label) else set(label)
    for word in words:
        if symbols & set(_TABLE["symbols"].get(word, "")) or any(form in text for form in _forms(word)):
            return word
    return None


def without(words: Iterable[str], allowed: Iterable[str]) -> list[str]:
    """`words`, but for those that are allowed in English or by a translation."""
    names = {plain(name) for name in allowed}
    return [word for word in words if not names & {form.strip() for form in _forms(word)}]


@cache
def _forms(word: str) -> set[str]:
    """What to look for in plain text. A whole word has a space on each side."""
    phrases = {plain(each) for each in [word, *regex.split("[,;]", _TABLE["phrases"].get(word, ""))]} - {""}
    # OCR and capital letters lose accents. A short word would then be another word.
    bare = {regex.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", each)) for each in phrases}
    bare = {unicodedata.normalize("NFC", each).translate(str.maketrans("łıøđ", "liod")) for each in bare}
    phrases |= {each for each in bare if len(each) >= _SHORTEST_WITHOUT_ACCENTS}
    phrases |= {each.replace("ı", "i") for each in phrases}
    return {each if regex.match(f"[{_UNSPACED}]", each) else f" {each} " for each in phrases}
