"""Times to and from the web API's timestamps, which are seconds and nanoseconds since 1970 UTC."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone
from typing import Any

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_NANOS_PER_SECOND = 10**9

# How NumPy prints a datetime64 of any unit, given a four-digit year and whole nanoseconds.
_NUMPY_TIME = re.compile(r"(?!0000)(\d{4}(?:[-T:]\d\d){0,5})(?:\.(\d{1,9})0*)?")
_START_OF_YEAR = "0001-01-01T00:00:00"


class PreciseDatetime(datetime):
    """A stored time that lies between two microseconds. As a datetime it is the nearest of them.

    Written back, copied or pickled, it keeps its nanoseconds. A time computed from it has none.
    """

    #: What the stored time has beyond the datetime: from -500 to 499.
    extra_nanoseconds = 0

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return (*super().__reduce_ex__(protocol), self.__dict__)


def encode_time(value: Any) -> str | None:
    """Takes a datetime, or a time of pandas or NumPy. None if no timestamp is exactly that time."""
    if hasattr(value, "to_datetime64"):
        value = value.to_datetime64()
    if isinstance(value, datetime):
        aware = value if value.utcoffset() is not None else value.astimezone()
        nanos = _nanos_since_epoch(aware) + getattr(value, "extra_nanoseconds", 0)
    elif match := _NUMPY_TIME.fullmatch(str(value)):
        # The text is used because NumPy's conversions between units overflow without an error.
        whole, fraction = match.groups("")
        moment = datetime.fromisoformat(whole + _START_OF_YEAR[len(whole) :] + "+00:00")
        nanos = _nanos_since_epoch(moment) + int(fraction.ljust(9, "0"))
    else:
        return None
    return "{}:{}".format(*divmod(nanos, _NANOS_PER_SECOND))


def is_ambiguous(value: object) -> bool:
    """Whether it is a naive datetime, at which local time is not UTC. pandas' times are UTC."""
    if not isinstance(value, datetime) or hasattr(value, "to_datetime64"):
        return False
    return value.utcoffset() is None and bool(value.astimezone().utcoffset())


def decode_time(text: str) -> datetime:
    """Raises OverflowError outside datetime's years."""
    seconds, nanos = map(int, text.split(":"))
    # Rounded, because the V3IO SDK derives its nanoseconds from a float.
    micros = (nanos + 500) // 1000
    moment = _EPOCH + timedelta(seconds=seconds, microseconds=micros)
    if nanos == micros * 1000:
        return moment
    precise = PreciseDatetime.combine(moment.date(), moment.timetz())
    precise.extra_nanoseconds = nanos - micros * 1000
    return precise


def _nanos_since_epoch(aware: datetime) -> int:
    return (aware - _EPOCH) // timedelta(microseconds=1) * 1000
