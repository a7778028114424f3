"""Date parsing: the usual spellings of a day, in records and queries."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, len(name))
}
_MAX_CHARS = 100
_DAY_S = 86_400
_WESTMOST_ZONE_S = 12 * 3600
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}|\.\d+)?")  # seconds or milliseconds, from 1973 on
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_YEAR, _NAME, _DAY = r"(?P<year>\d{4})", r"(?P<month>[a-z]+)\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_CLOCK = r"(?:(?:t|,? (?:at )?)\d\d?:?\d\d.*)?"
_SPELLINGS = [
    re.compile(spelling + _CLOCK)
    for spelling in (
        rf"{_YEAR}(?:[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?)?",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_WEEKDAY}(?:{_DAY}[ -](?:of )?)?{_NAME},?[ -]{_YEAR}",
        rf"{_WEEKDAY}{_NAME} {_DAY},? {_YEAR}",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        # With slashes, countries differ on which comes first: only a day that is no month settles it.
        rf"(?P<day>1[3-9]|[23]\d)[/-](?P<month>\d\d?)[/-]{_YEAR}",
        rf"(?P<month>\d\d?)[/-](?P<day>1[3-9]|[23]\d|(?P=month))[/-]{_YEAR}",
    )
]


def read_date(text: str) -> date | None:
    """The day as it is written, whatever time and zone follow. A year or a month gives its first day."""
    if len(text) > _MAX_CHARS:
        return None
    try:
        if text[4:5] == text[7:8] == "-" and text[10:11] in ("", "T", " "):  # by far the commonest
            return date.fromisoformat(text[:10])
        return _spelled(" ".join(text.lower().split()))
    except ValueError:
        return None


def latest_time(text: str) -> int | None:
    """The last Unix time that it may mean: a day lasts until its end, and no zone is the westmost."""
    if ":" in text:
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            if moment.tzinfo:
                return int(moment.timestamp())
            return int(moment.replace(tzinfo=UTC).timestamp()) + _WESTMOST_ZONE_S
    if not (day := read_date(text)):
        return None
    return int(datetime.combine(day, time(), UTC).timestamp()) + _DAY_S + _WESTMOST_ZONE_S


def _spelled(text: str) -> date | None:
    if seconds := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(seconds[1]), UTC).date()
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            month = found["month"] or "1"
            return date(int(found["year"]), _MONTH_NUMBERS.get(month) or int(month), int(found["day"] or 1))
    return None
