"""Telling which fields and values of a plan are secret."""

import re
from collections.abc import Iterator

from opnb.core.secrets import Secret
from opnb.guards.risky_words import first_of
from opnb.macro.model.form_steps import Fill
from opnb.macro.model.input_steps import Answer, TypeText
from opnb.plans.schema import FillStep, MacroStep, PlanStep

_FIELDS = (
    *("password", "passwd", "pwd", "passcode", "passphrase", "secret", "token", "api key", "apikey"),
    *("private key", "privatekey", "access key", "seed phrase", "recovery phrase", "mnemonic", "wallet"),
    *("card number", "cardnumber", "cc number", "cc csc", "cvv", "cvc", "ssn", "one time code", "otp"),
)
_VALUES = re.compile(
    r"(?<![a-z0-9])(sk-[\w-]{20,}|gh[pousr]_\w{20,}|github_pat_\w{20,})|-----BEGIN [A-Z ]{0,30}PRIVATE KEY",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"^\s*\w+://[^/?#:@]*:([^/?#]+)@")
_SEED_WORDS = 12


def as_words(identifier: str) -> str:
    """Split camel case, as in apiKey and APIKey, into words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", identifier)


def why_secret(field: str, value: str | Secret) -> str | None:
    """`field` is whatever names or describes the place where `value` goes."""
    if isinstance(value, Secret):
        return f"it types the secret {value.name!r}"
    if not value:
        return None
    if word := first_of(_FIELDS, f"{field} | {as_words(field)}"):
        return f"its field is for a secret ({word})"
    if _VALUES.search(value) or (len(value.split()) >= _SEED_WORDS and first_of(["seed"], as_words(field))):
        return "its value looks like a key or a seed phrase"
    return None


def secrets_in_url(url: str) -> list[str]:
    """The password and the keys in an address. They are masked, but block nothing."""
    return [*_URL_PASSWORD.findall(url), *(key[0] for key in _VALUES.finditer(url))]


def secrets_in(step: PlanStep) -> Iterator[tuple[str | Secret, str]]:
    """The values that the plan's own text shows to be secret, each with the reason."""
    typed = []
    if isinstance(step, FillStep):
        typed = [(f"{step.selector} {step.label} {step.name}", step.value)]
    elif isinstance(step, MacroStep):
        nodes = list(step.macro.filled(step.params).root.walk())
        texts = (node.text for _, node in nodes if isinstance(node, TypeText | Answer))
        typed = [("", text) for text in texts if text and isinstance(text, str | Secret)]
        typed += [(str(node.caption), node.value) for _, node in nodes if isinstance(node, Fill)]
    for field, value in typed:
        if reason := why_secret(field, value):
            yield value, reason
