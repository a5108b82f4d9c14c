import html
import json
import logging
import pickle
import re
import unicodedata
from base64 import b64encode, encodebytes, urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from html.entities import codepoint2name
from itertools import product
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opnb import BadArgument, BadFile, Secret, UnknownLabel
from opnb.core import secrets
from opnb.core.errors import Problems
from opnb.core.events import Notice
from opnb.core.secrets import SecretMissing, conceal, redact


@pytest.fixture(autouse=True)
def _forget_secrets():
    secrets._revealed.clear()


def test_only_the_name_is_shown_or_stored(monkeypatch):
    monkeypatch.setenv("FARM_PASSWORD", "c0rn.(field)")
    secret = Secret("farm_password")
    assert secret.reveal() == "c0rn.(field)"
    assert "c0rn" not in repr(secret)
    assert b"c0rn" not in pickle.dumps(secret)
    assert redact("typed c0rn.(field) twice: c0rn.(field)") == "typed <farm_password> twice: <farm_password>"


def test_a_missing_secret_says_where_to_put_it():
    with ThreadPoolExecutor() as pool, pytest.raises(SecretMissing, match="NO_SUCH_SECRET"):
        pool.submit(Secret("no_such_secret").reveal).result()


def test_a_value_given_as_the_name_is_not_echoed():
    with pytest.raises(BadArgument) as refusal:
        Secret("p@ss word")
    assert "p@ss" not in str(refusal.value)


def test_masking_twice_changes_nothing_even_when_a_name_holds_its_value(monkeypatch):
    monkeypatch.setenv("QUOKKA77_LOGIN", "quokka77")
    Secret("quokka77_login").reveal()
    assert redact(redact("as quokka77")) == "as <quokka77_login>"


@pytest.mark.parametrize("shown", ["two  words", "two words", "two+words", "two%20%20words"])
def test_a_value_is_masked_as_a_page_trims_it(monkeypatch, shown):
    monkeypatch.setenv("PHRASE", "two  words\r\n")
    Secret("phrase").reveal()
    assert redact(f"[{shown}]") == "[<phrase>]"


def javascript_escape(text):
    units = re.findall("....", text.encode("utf-16-be").hex())
    return "".join(f"%{unit[2:]}" if unit < "0100" else f"%u{unit}" for unit in units)


ESCAPES = {
    "percent": lambda text: quote(text, safe=""),
    "encodeURIComponent": lambda text: quote(text, safe="!'()*"),
    "percent in lower case": lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    "a browser's query": lambda text: quote(text, safe="!$&()*+,/:;=?@[\\]^`{|}%"),
    "form": quote_plus,
    "escape()": javascript_escape,
    "HTML": html.escape,
    "decimal entities": lambda text: "".join(f"&#{ord(each)};" for each in text),
    "named entities": lambda text: text.translate({k: f"&{v};" for k, v in codepoint2name.items()}),
    "JSON": lambda text: json.dumps(text)[1:-1].replace("/", "\\/").replace("&", "\\u0026"),
    "repr": lambda text: repr(text)[1:-1],
    "ascii": lambda text: ascii(text)[1:-1],
    "bytes": lambda text: repr(text.encode())[2:-1],
}
CHANGES = {
    "upper": str.upper,
    "lower": str.lower,
    "NFD": lambda text: unicodedata.normalize("NFD", text),
    "NFKC": lambda text: unicodedata.normalize("NFKC", text),
    "mojibake": lambda text: text.encode().decode("latin-1"),
    "base64": lambda text: b64encode(text.encode()).decode(),
    "base64 for URLs": lambda text: urlsafe_b64encode(text.encode()).decode().rstrip("="),
    "base64 of an address": lambda text: b64encode(quote(text, safe="!'()*").encode()).decode(),
    "hex": lambda text: text.encode().hex().upper(),
    "spaced hex": lambda text: text.encode().hex(" "),
    **{
        charset: lambda text, charset=charset: quote_plus(text, encoding=charset, errors="xmlcharrefreplace")
        for charset in ("cp1252", "cp1251", "cp932", "gbk")
    },
}
VALUES = ["Heron@1999!", "Größe & <Maß>/é?", "пароль №7", "パス ワード🔑", 'a\\n%41&lt;"b"+c']


@pytest.mark.parametrize("value", VALUES)
def test_a_value_is_masked_in_every_encoding_and_in_any_two(value):
    conceal(value, "pw")
    for (first, inner), (second, outer) in product(
        (ESCAPES | CHANGES).items(), [("", str), *ESCAPES.items()]
    ):
        assert redact(f"[{outer(inner(value))}] 50%25") == "[<pw>] 50%25", (first, second)


@given(st.text(min_size=8, max_size=80).filter(str.isprintable), st.binary(max_size=9), st.binary(max_size=9))
def test_base64_is_masked_at_any_offset_and_across_lines(value, before, after):
    secrets._revealed.clear()
    conceal(value, "pw")
    masked = redact(encodebytes(before + value.encode() + after).decode())
    assert "<pw>" in masked
    assert len("".join(masked.replace("<pw>", "").split())) <= (len(before) + len(after)) * 4 / 3 + 5


def test_other_text_is_left_exactly_as_it_is():
    conceal("Heron@1999!")
    text = "Heron%401998! &amp; \\u00e9 %zz &#99999999; \\U99999999 half \ud83d"
    assert redact(text) is text


def test_a_value_is_masked_as_ocr_misreads_it():
    conceal("Heron58willow")
    assert redact("Saw 'Her0n S8wi1Iow'") == "Saw '<secret>'"


def test_a_backslash_before_a_value_does_not_hide_it():
    conceal("nest@home")
    assert redact("C:\\nest%40home") == "C:\\<secret>"


def test_values_that_overlap_are_masked_whole():
    conceal("left-mid", "a")
    conceal("mid-right", "b")
    assert redact("(left-mid-right)") == "(<a>)"


def test_errors_notices_and_the_log_are_masked(caplog):
    conceal("Heron@1999!", "pw")
    said = "no Heron%401999!"
    for error in BadArgument(said), UnknownLabel(said), Problems(said), BadFile("a", said):
        assert str(error).endswith("no <pw>")
    assert Notice(kind="exit", text=said).text == "no <pw>"
    logging.getLogger("opnb").error("It said %s", said, exc_info=KeyError(said))
    assert (caplog.text.count("no <pw>"), "Heron" in caplog.text) == (2, False)


@pytest.mark.parametrize(
    ("value", "read"),
    [
        ("c0rrect-H0rse_'Il&9", "c0rrect-H0rse 'Il&9"),
        ("Xv0O!lI1|_p@ss`^~Zr", "Xv0O!I1]_p@ss`^~Zr"),
        ("Xv0O!lI1|_p@ss`^~Zr", "Xv00%21I1%7C p%40ss%60%5E~Zr"),
        ("Mink#4821", "Mirk#4821"),
    ],
)
def test_a_value_that_ocr_has_misread_is_masked(value, read):
    conceal(value, "word")
    assert redact(f"Saw: [{read}], twice: [{read}]") == "Saw: [<word>], twice: [<word>]"


def test_text_that_only_resembles_a_value_is_left():
    conceal("lanterns7", "word")
    text = "The lanterns are lit, and one lantern is out."
    assert redact(text) == text
