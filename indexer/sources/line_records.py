"""Batch decoding of JSON Lines records into documents."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import repeat
from operator import itemgetter
from typing import Any

from pydantic_core import from_json

from indexer.document import Document, kind_of
from parser import Restrictions
from parser.content import one_line
from parser.dates import read_date
from parser.language import language_of

_TEXT_FIELDS = ("text", "body", "content", "contents")  # what various tools call it
_REMEMBERED_VALUES = 16_384  # the days of forty years
_MAX_FACT_CHARS = 100
# For each optional field, its place in a document and what reads it.
_FACTS: dict[str, tuple[int, Callable[[str], object]]] = {
    field: (Document._fields.index(name), lru_cache(_REMEMBERED_VALUES)(read))
    for field, name, read in (
        ("content_type", "kind", kind_of),
        ("language", "language", partial(language_of, paragraphs=())),
        ("published", "published", read_date),
    )
}
_new_document = partial(tuple.__new__, Document)  # `Document._make`, without its call in Python


def _decode(line: bytes) -> Any:
    try:
        return from_json(line, cache_strings="keys")  # twice as fast as the standard library
    except ValueError:
        pass  # it also rejects a byte order mark, and half a surrogate pair, which RFC 8259 8.2 allows
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}") from None
    except UnicodeDecodeError:
        raise ValueError("not UTF-8") from None


def _column(records: Sequence[dict[str, Any]], field: str | None) -> list[str]:
    if field is None:
        return [""] * len(records)
    values = list(map(itemgetter(field), records))
    kinds = set(map(type, values))
    if kinds & {dict, list}:
        raise ValueError(f"its `{field}` is not a string")
    return values if kinds == {str} else ["" if value is None else str(value) for value in values]


def _documents(records: Sequence[dict[str, Any]], time: float) -> Iterator[Document]:
    """The records have the same fields."""
    fields = {field.strip().lower(): field for field in records[0]}
    urls = list(map(str.strip, _column(records, fields.get("url"))))
    for name in ("_id", "id"):
        if not all(urls):
            urls = [url or other for url, other in zip(urls, _column(records, fields.get(name)), strict=True)]
    if not all(urls):
        raise ValueError("it has no `url` or `_id`")
    text, *other_texts = [fields[name] for name in _TEXT_FIELDS if name in fields] or [""]
    if not text and "title" not in fields:
        raise ValueError("it has no `title` or `text`")
    titles = _column(records, fields.get("title"))
    if one_line(together := " ".join(filter(None, titles))) != together:
        titles = list(map(one_line, titles))
    texts = _column(records, text or None)
    for other in other_texts:  # a table's export has every column in every line, if only as null
        spares = (value if isinstance(value, str) else "" for value in map(itemgetter(other), records))
        texts = [found or spare for found, spare in zip(texts, spares, strict=True)]
    columns: list[Iterable[Any]] = [urls, titles, texts, _column(records, fields.get("description"))]
    columns += map(repeat, Document("", "", "", time=time)[len(columns) :])
    for name in _FACTS.keys() & fields.keys():  # one that cannot be read is left out, and its line is kept
        place, read = _FACTS[name]
        columns[place] = map(read, [str(record[fields[name]])[:_MAX_FACT_CHARS] for record in records])
    documents = map(_new_document, zip(*columns, strict=False))
    if records[0].keys().isdisjoint(Restrictions._fields):
        return documents
    pairs = zip(documents, map(Restrictions.from_json, records), strict=True)
    return (document._replace(restrictions=restrictions) for document, restrictions in pairs)


def unread_date(line: bytes) -> str:
    """The line's `published`, if it has one that gives no date."""
    try:
        record = _decode(line)
    except (ValueError, RecursionError):  # which is reported when the line is read
        return ""
    fields = record.items() if isinstance(record, dict) else ()
    written = next((value for name, value in fields if name.strip().lower() == "published"), None)
    text = str(written or "")[:_MAX_FACT_CHARS].strip()
    return "" if read_date(text) else text


def parse_lines(lines: Sequence[bytes], time: float) -> list[Document]:
    """A document for each line. Raises `ValueError` with what is wrong with one of them."""
    records = list(map(_decode, lines))
    if set(map(type, records)) != {dict}:
        raise ValueError("not a JSON object")
    layouts, alike = list(map(tuple, records)), defaultdict[object, list[dict[str, Any]]](list)
    for layout, record in zip(layouts, records, strict=True):
        alike[layout].append(record)
    documents = {layout: _documents(some, time) for layout, some in alike.items()}
    return list(map(next, map(documents.__getitem__, layouts)))
