"""Numbers and dates as the text that a person would type for them."""

import datetime as dt
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np

from opnb.core.errors import BadArgument


def as_typed(value: Any) -> Any:
    """A number in full and without an exponent, or a date in ISO order. Anything else is left as it is."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if isinstance(value, dt.datetime | float | np.floating) and value != value:
        raise BadArgument(f"{value} is a missing value. Give '' to type nothing.")
    match value:
        case bool() | np.bool_():
            return str(value)
        case Integral():
            return str(int(value))
        case float() | np.floating():
            # pandas makes floats of a column of ids that has a gap, and their last digits are then lost.
            if abs(value) >= 2 ** (np.finfo(type(value)).nmant + 1):
                raise BadArgument(
                    f"{value} is too large for a float to hold every digit. Give it as a string or an int, "
                    "as read_csv(dtype=str) does."
                )
            return np.format_float_positional(value, trim="-") if value else "0"
        case Decimal() if value.is_finite():
            return f"{value:f}"
        case dt.datetime() if value.tzinfo is None and value.time() == dt.time():
            return value.date().isoformat()
        case dt.date() | dt.time():
            return str(value)
    return value
