"""What a page's markup states: its language, publication date and structured data."""

from datetime import date
from typing import Any

from turbohtml import Document
from turbohtml.extract import DateExtraction, MicrodataItem, dates

_DATE_HOLDERS = (
    "meta:is([name*=date i], [name*=publ i], [property*=publ i], [itemprop*=date i], [name*=created i]), "
    'script[type="application/ld+json" i], time, [itemprop=datePublished]'
)
_MAX_DATE_HOLDERS = 20
_PUBLISHED = DateExtraction(original=True, extensive_search=False)


def declared_language(document: Document) -> str:
    if document.root and (tag := document.root.attr("lang") or document.root.attr("xml:lang")):
        return tag
    meta = document.select_one('meta:is([http-equiv=content-language i], [property="og:locale"])')
    return (meta and meta.attr("content")) or ""


def published_on(document: Document) -> date | None:
    """The library's function parses the markup that it is given, so it gets only what can hold a date."""
    holders = document.select(_DATE_HOLDERS)[:_MAX_DATE_HOLDERS]
    found = dates("".join([holder.html for holder in holders]), _PUBLISHED) if holders else None
    return date.fromisoformat(found.date) if found else None


def structured_data(document: Document, base: str) -> dict[str, Any]:
    try:
        microdata = list(map(_item, document.microdata(base)))
    except RecursionError:  # items that refer to each other
        microdata = []
    blocks = document.json_ld()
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
