"""Which labels and captions a step names, and the same step with a caption under another name."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from opnb.macro.model.conditions import TextCondition
from opnb.macro.model.form_steps import FormStep
from opnb.macro.model.nodes import Node
from opnb.macro.model.steps import Expect, Step, Watch

_ANCHORS = ("near", "right_of", "left_of", "above", "below")
_WORDS = ("caption", "path")
"""A form step's fields in which a plain string is a caption, and not a label."""
_LABELS = ("target", "start", "end", "label", *_ANCHORS)


class Named(NamedTuple):
    kind: Literal["label", "caption"]
    name: str


def aimed_at(step: Step) -> set[Named]:
    """What the step finds in order to act, with whatever that is placed by."""
    fields = [*step.target_fields, *(*_WORDS, *_ANCHORS) * isinstance(step, FormStep)]
    return {named for field in fields for named in _named(field, getattr(step, field, None))}


def named_in(node: Node) -> set[Named]:
    """All that a step or a condition looks for, apart from the steps inside it."""
    return {named for field, value in node.given().items() for named in _named(field, value)}


def with_captions(step: Step, captions: Mapping[str, str]) -> Step:
    """A `verify` or an `expect` stays as it is, unless it speaks of the very caption that is acted on."""
    if isinstance(step, Expect) or not any(Named("caption", old) in named_in(step) for old in captions):
        return step
    aimed = {old: new for old, new in captions.items() if Named("caption", old) in aimed_at(step)}
    fields = step.given().items()
    return step.of(**{name: _renamed(name, v, aimed if name == "verify" else captions) for name, v in fields})


def _named(field: str, value: Any) -> Iterator[Named]:
    if isinstance(value, TextCondition):
        yield Named("caption", value.phrase)
    elif isinstance(value, Node) and not isinstance(value, Step | Watch):
        yield from named_in(value)
    elif type(value) is tuple:
        yield from (named for item in value for named in _named(field, item))
    elif isinstance(value, str) and field in (*_WORDS, *_LABELS):
        yield Named("caption" if field in _WORDS else "label", value)


def _renamed(field: str, value: Any, captions: Mapping[str, str]) -> Any:
    if isinstance(value, TextCondition):
        return value.of(**value.given() | {"phrase": captions.get(value.phrase, value.phrase)})
    if isinstance(value, Node) and not isinstance(value, Step | Watch):
        return value.of(**{name: _renamed(name, each, captions) for name, each in value.given().items()})
    if type(value) is tuple:
        return tuple(_renamed(field, item, captions) for item in value)
    return captions.get(value, value) if field in _WORDS and isinstance(value, str) else value
