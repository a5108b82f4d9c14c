"""The schedule picker's choices as a cron expression, and back."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from opnb.core.errors import BadArgument

_BLANK = {"repeat": "never", "time": "09:00", "days": [1, 2, 3, 4, 5], "day": 1, "minute": 0, "cron": ""}
_FIXED = {"never": "", "quarter": "*/15 * * * *"}
_TIMED = re.compile(
    r"(?P<minute>[1-5]?\d) (?P<hour>\*|1?\d|2[0-3]) (?P<day>\*|[1-9]|[12]\d|3[01]) "
    r"\* (?P<days>\*|1-5|[0-6](,[0-6])*)"
)


def to_cron(picked: Mapping[str, Any]) -> str:
    repeat = picked["repeat"]
    if repeat in _FIXED:
        return _FIXED[repeat]
    if repeat == "cron":
        return " ".join(_given(picked["cron"].split(), "Write five fields, such as 30 6 * * 1-5."))
    if repeat == "hourly":
        return f"{_given(picked['minute'], 'Choose a minute.')} * * * *"
    hour, minute = map(int, _given(picked["time"], "Choose a time.").split(":"))
    day = _given(picked["day"], "Choose a day of the month.") if repeat == "monthly" else "*"
    days = sorted(_given(picked["days"], "Choose at least one day.")) if repeat == "weekly" else ["*"]
    return f"{minute} {hour} {day} * {'1-5' if days == _BLANK['days'] else ','.join(map(str, days))}"


def from_cron(cron: str) -> dict[str, Any]:
    """What the picker cannot express stays as it was written."""
    picked = _BLANK | {"cron": cron}
    choices: list[dict[str, Any]] = [{"repeat": repeat} for repeat in _FIXED]
    if found := _TIMED.fullmatch(cron):
        minute, hour, day, days = found.group("minute", "hour", "day", "days")
        choices.append({"repeat": "hourly", "minute": int(minute)})
        if hour != "*":
            time = {"time": f"{hour:0>2}:{minute:0>2}"}
            choices.append(time | {"repeat": "daily"})
            if day != "*":
                choices.append(time | {"repeat": "monthly", "day": int(day)})
            if days != "*":
                chosen = _BLANK["days"] if days == "1-5" else list(map(int, days.split(",")))
                choices.append({**time, "repeat": "weekly", "days": chosen})
    return picked | next((each for each in choices if to_cron(picked | each) == cron), {"repeat": "cron"})


def in_words(moment: datetime) -> str:
    """Such as "Today 09:00" or "Mon 4 Jan 09:00", by the kernel's clock."""
    now = datetime.now(moment.tzinfo)
    near = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}.get((moment.date() - now.date()).days)
    year = f" {moment.year}" if abs((moment - now).days) > 300 else ""
    return f"{near or f'{moment:%a} {moment.day} {moment:%b}{year}'} {moment:%H:%M}"


def _given(value: Any, advice: str) -> Any:
    if value in ("", [], None):
        raise BadArgument(advice)
    return value
