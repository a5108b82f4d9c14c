"""Telling the order "stop" from a task that merely holds the word."""

import re

_LEAD_IN = (
    "actually|agent|ah|alright|better|but|can|could|damn|god|gotta|have|hey|hmm|hold|i|it|just|let's|must|"
    "my|need|no|nope|now|oh|ok|okay|on|oops|please|quick|right|said|say|should|so|sorry|to|uh|um|wait|want|"
    "well|whoa|will|would|wrong|yeah|yes|you"
)
_ORDER = re.compile(rf"(?:(?:{_LEAD_IN}) )*(?:emergency )?stop(?! (?:at|by)\b)(?: |$)")
_LATER = re.compile(r"\b(?:after|as soon as|if|once|unless|until|when|whenever)\b")


def says_stop(transcript: str) -> bool:
    """Whether a clause orders a stop now, as "No, stop chopping" does and "Stop when it is full" does not."""
    for sentence in re.split(r"[.!?;…。！]", transcript.casefold().replace("’", "'")):
        for clause in re.split(r"[,:—–]| - ", sentence):
            words = " ".join(re.findall(r"\w+(?:'\w+)?", clause)).replace("at once", "now")
            if _LATER.search(words):
                break
            if _ORDER.match(words):
                return True
    return False
