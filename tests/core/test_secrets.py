import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from opnb import BadArgument, Secret
from opnb.core.secrets import SecretMissing, redact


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
