"""Filter values: what `type:`, `lang:`, `after:` and `before:` take, checked and normalised."""

import re
from typing import NamedTuple

from indexer import TYPES, read_date
from querier.language.ast import Field
from querier.request import QueryError, SearchRequest

_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]{2,8})*")
_MAX_SHOWN_CHARS = 40


class Filter(NamedTuple):
    field: Field
    value: str  # an address as it was typed, a name in `TYPES`, a tag in lower case, or an ISO date


def filter_of(field: Field, typed: str, position: int | None = None) -> Filter:
    """Raises `QueryError`. `position` is the value's offset, if it stands in a query."""
    if field is Field.SITE:
        return Filter(field, typed)
    text = typed.strip().lower()
    if field is Field.TYPE:
        kinds = TYPES.get(name := text.removeprefix("."), ())
        value = None if not kinds else name if len(kinds) > 1 else kinds[0]
        wanted = f"one of {', '.join(sorted(TYPES))}"
    elif field is Field.LANG:
        tag = _LANGUAGE_TAG.fullmatch(text.replace("_", "-"))
        value, wanted = tag[0] if tag else None, "a language code such as de or pt-BR"
    else:
        day = read_date(text)
        value, wanted = day.isoformat() if day else None, "a date such as 2026-01-31, 2026-01 or 2026"
    if value:
        return Filter(field, value)
    advice = "" if position is None else "; to search for it as text, put it all in quotes"
    raise QueryError(f"{field} must be {wanted}, not {typed[:_MAX_SHOWN_CHARS]!r}{advice}", position)


def filters_of(request: SearchRequest) -> list[Filter]:
    """Those that are given beside the query. Raises `QueryError`."""
    if not (request.site or request.type or request.lang or request.after or request.before):
        return []
    given = {field: getattr(request, field) for field in Field if field.is_filter}
    return [filter_of(field, str(value)) for field, value in given.items() if value]
