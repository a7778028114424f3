"""What a page's markup states: its language, publication date and structured data."""

import json
import re
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Any

from turbohtml import Document, Element, Text
from turbohtml.extract import DateExtraction, MicrodataItem, dates

_DATE_HOLDERS = (
    "meta:is([name*=date i], [name*=publ i], [property*=publ i], [itemprop*=date i], [name*=created i]), "
    'script[type="application/ld+json" i], time, [itemprop=datePublished]'
)
_MAX_DATE_HOLDERS = 20
_JSON_LD = 'script[type*="application/ld+json" i]'
_JSON_OPENING = re.compile(r"\{|(?<!<!)(?<!CDATA)\[")
# It matches strings too, as its group, so that a comma inside one is kept.
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[\]}])', re.DOTALL)
# In schema.org, what others wrote about a page. Their dates are not its own.
_RESPONSE_NAMES = ("review", "reviews", "comment")
_RESPONSES = ", ".join(f"[itemprop~={name}]" for name in _RESPONSE_NAMES)
_RESPONSE_KEY = re.compile("|".join(f'"{name}"' for name in _RESPONSE_NAMES))
_PUBLISHED = DateExtraction(original=True, extensive_search=False)


def declared_language(document: Document) -> str:
    if document.root and (tag := document.root.attr("lang") or document.root.attr("xml:lang")):
        return tag
    meta = document.select_one('meta:is([http-equiv=content-language i], [property="og:locale"])')
    return (meta and meta.attr("content")) or ""


def published_on(document: Document) -> date | None:
    """The library's function parses the markup that it is given, so it gets only what can hold a date."""
    own = (holder for holder in document.select(_DATE_HOLDERS) if not holder.closest(_RESPONSES))
    markup = "".join(map(_own_markup, islice(own, _MAX_DATE_HOLDERS)))
    found = dates(markup, _PUBLISHED) if markup else None
    return date.fromisoformat(found.date) if found else None


def _own_markup(holder: Element) -> str:
    """JSON-LD is given without the reviews and comments in it."""
    if holder.tag == "script" and _RESPONSE_KEY.search(holder.text):
        with suppress(RecursionError):
            own = json.dumps(_json_in(holder.text, object_hook=_without_responses))
            return Element("script", {"type": "application/ld+json"}, [Text(own.replace("<", ""))]).html
    return holder.html


def _without_responses(item: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in item.items() if key not in _RESPONSE_NAMES}


def _json_in(script: str, **options: Any) -> Any:
    """The first object or array, or None. Templates wrap it in comments, and leave line breaks and commas."""
    if opening := _JSON_OPENING.search(script):
        with suppress(ValueError, RecursionError):
            text = _TRAILING_COMMA.sub(r"\1", script[opening.start() :])
            return json.JSONDecoder(strict=False, **options).raw_decode(text)[0]
    return None


def structured_data(document: Document, base: str) -> dict[str, Any]:
    try:
        microdata = list(map(_item, document.microdata(base)))
    except RecursionError:  # items that refer to each other
        microdata = []
    blocks = [block for script in document.select(_JSON_LD) if (block := _json_in(script.text)) is not None]
    return {
        "jsonld": [item for block in blocks for item in (block if isinstance(block, list) else [block])],
        "microdata": microdata,
        "opengraph": dict(document.opengraph(base)),
    }


def _item(item: MicrodataItem) -> dict[str, Any]:
    """As JSON, in the form that the HTML standard gives."""
    properties = {
        name: [_item(value) if isinstance(value, MicrodataItem) else value for value in values]
        for name, values in item.properties.items()
    }
    named = {"type": item.type.split() if item.type else None, "id": item.id}
    return {key: value for key, value in named.items() if value} | {"properties": properties}
