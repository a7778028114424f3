"""Why search lacks a page that the crawl has stored, for `seine why`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from indexer import IndexReader

EMPTY_SHELL = "it is an empty shell that leaves its text to scripts, so only its title can be found"


def with_index(answer: dict[str, Any], index: "IndexReader") -> dict[str, Any]:
    """An answer of `explain`, with what the index says of its page."""
    if not answer["stored"] or answer["search"]:
        return answer
    url = answer["url"]
    if (doc := index.find(url)) is None:
        reason = "the index lacks it: `seine index` adds it, or warns that it cannot be read"
        return answer | {"search": reason, "searchable": False}
    if (leader := int(index.groups[doc])) not in (-1, doc):
        shown = index.url(leader)
        reason = f"it is folded into {shown}, its original or a copy, which search shows when both match"
        return answer | {"search": reason, "searchable": False, "folded_into": shown}
    if index.versions and index.versions.superseded()[doc]:
        reason = "it is an older version of a page, and search shows the current one when both match"
        return answer | {"search": reason, "searchable": False}
    return answer | {"search": "it is in the index", "searchable": True}
