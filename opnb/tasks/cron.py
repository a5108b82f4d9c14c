"""Five-field cron: checking it, saying it in words, and finding its times."""

import re
import time
from collections.abc import Iterator
from datetime import datetime, tzinfo
from itertools import islice
from numbers import Integral
from zoneinfo import ZoneInfo, available_timezones

import tzlocal
from cronsim import CronSim, CronSimError

from opnb.core.errors import BadArgument, suggest
from opnb.core.text import counted

MAX_LENGTH = 500
_FORM = "Write minute, hour, day, month and weekday, such as '30 9 * * 1-5' for 9:30 on weekdays."


def checked(cron: str) -> str:
    """The schedule with single spaces, if it is one."""
    if not isinstance(cron, str) or len(cron) > MAX_LENGTH:
        raise BadArgument(f"A schedule is text of at most {MAX_LENGTH} characters. {_FORM}")
    fields = cron.split()
    if len(fields) != 5:
        raise BadArgument(f"The schedule {cron!r} has {counted(len(fields), 'field')}, not 5. {_FORM}")
    try:
        next(CronSim(cron, datetime(2000, 1, 1)))
    except (CronSimError, ValueError) as error:
        raise BadArgument(f"The schedule {cron!r} cannot be used: {str(error).lower()}. {_FORM}") from None
    except StopIteration:
        raise BadArgument(f"The schedule {cron!r} would never be due. {_FORM}") from None
    return " ".join(fields)


def describe(cron: str) -> str:
    """A schedule in words.

    >>> describe("35 6 * * 1-5")
    'At 06:35 on Monday through Friday'
    """
    words = CronSim(checked(cron), datetime.now()).explain()
    # cronsim writes "31th" and "22th".
    return re.sub(r"(?<=[2-5])([123])th", lambda found: ("1st", "2nd", "3rd")[int(found[1]) - 1], words)


def next_runs(cron: str, count: int = 5, *, timezone: str = "", after: float | None = None) -> list[datetime]:
    """The next times of a schedule, in `timezone` or else this computer's."""
    if not isinstance(count, Integral) or count < 0:
        raise BadArgument(f"count is a whole number from 0 up, not {count!r}.")
    return list(islice(times(checked(cron), timezone, time.time() if after is None else after), count))


def times(cron: str, timezone: str, after: float) -> Iterator[datetime]:
    for each in CronSim(cron, datetime.fromtimestamp(after, zone(timezone))):
        # From inside the hour that the end of summer time repeats, it would look back to the first one.
        if each.timestamp() > after:
            after = each.timestamp()
            yield each


def zone(name: str = "") -> tzinfo:
    try:
        return ZoneInfo(name) if name else tzlocal.get_localzone()
    except (KeyError, ValueError, OSError):
        if name:
            raise BadArgument(
                f"{name!r} is not a time zone. {suggest(name, available_timezones())}"
            ) from None
        raise BadArgument(
            "This computer's time zone has no name. Set TZ to one, like Europe/Paris."
        ) from None


def local_zone_name() -> str:
    """Empty where the system gives the zone's rules but not its name."""
    name = getattr(zone(), "key", "")
    return "" if name == "local" else name
