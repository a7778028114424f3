"""The page reader: finds a page in the index, checks its owner's wishes, and gives a piece of it."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from xxhash import xxh3_64_hexdigest

from parser import Restrictions, Section, normalize
from seine.errors import BadInput
from seine.folder import Folder
from seine.reading.from_crawl import anchors_up_to, stored_sections
from seine.reading.from_index import indexed_sections
from seine.reading.pieces import piece_end

if TYPE_CHECKING:
    from indexer import IndexReader

# A route, such as `#/guide`, is part of a page's address, and its anchors follow `#` or `?id=`.
_LINK = re.compile(r"(.*)(?:#|\?id=)(.*)")
_MAX_LISTED_SECTIONS = 60
_MAX_NAME_CHARS = 200  # of a title, a heading or an anchor
_REMEMBERED_PAGES = 8  # a page is read in several calls


class Unreadable(BadInput):
    """The index has no such page or section, or its owner does not want it read."""


class PageReader:
    """Any number of threads may use it. `folders` are the crawls that may hold the pages' bodies."""

    def __init__(self, folders: Sequence[Folder]) -> None:
        self._folders = folders
        self._recent: dict[tuple[str, int], list[Section]] = {}

    def read(
        self, index: "IndexReader", url: str, section: str, offset: int, max_chars: int
    ) -> dict[str, Any]:
        """`section` is an anchor or a heading, and defaults to the URL's fragment. Raises `Unreadable`."""
        address, fragment = url.strip(), ""
        if (doc := _find(index, address)) is None and "#" in address and (parts := _LINK.fullmatch(address)):
            doc, fragment = _find(index, parts[1].removesuffix("#/")), parts[2]
        if doc is None:
            raise Unreadable("the index has no such page, or may not show it: take the address from a search")
        chunk, number = index.locate(doc)
        document = next(chunk.documents([number]))
        if refusal := _refusal(document.restrictions):
            raise Unreadable(f"the owner of this page asks that it not be read here ({refusal})")
        logs = [folder.pages for folder in self._folders if folder.pages.is_dir()]
        if (sections := self._recent.get(key := (index.version, doc))) is None:
            sections = stored_sections(
                logs, document, chunk.sections.notes.get("excluded", ""), index.version
            )
            sections = sections or indexed_sections(document)
            self._recent = dict([*self._recent.items(), (key, sections)][-_REMEMBERED_PAGES:])
        if name := section.strip() or fragment:
            sections = (
                _section(sections, name)
                or _section(indexed_sections(document), name)  # a search may lead outside the main content
                or _section_after(
                    sections, anchors_up_to(logs, document, _bare(name))
                )  # a link, to any place
            )
        if name and not sections:
            raise Unreadable(f"the page has no section {name[:_MAX_NAME_CHARS]!r}: read it whole for a list")
        markdown = "\n\n".join(each.markdown for each in sections if each.markdown) + "\n"
        if offset >= len(markdown):
            raise BadInput(f"offset must be under {len(markdown):,}, the length of the text")
        end = piece_end(markdown, offset, max_chars)
        return {
            "url": document.url,
            "title": document.title[:_MAX_NAME_CHARS],
            "section": sections[0].heading[:_MAX_NAME_CHARS] if name else "",
            "markdown": markdown[offset:end],
            "offset": offset,
            "next_offset": end if end < len(markdown) else None,
            "total_chars": len(markdown),
            "digest": xxh3_64_hexdigest(markdown.encode(errors="replace")),
            "sections": _outline(sections) if not offset and end < len(markdown) else [],
        }


def _find(index: "IndexReader", url: str) -> int | None:
    doc = index.find(url)
    return index.find(tidy) if doc is None and "#" not in url and (tidy := normalize(url)) else doc


def _refusal(wishes: Restrictions) -> str:
    """A limit on snippets is one on any longer quotation too."""
    if wishes.no_ai_input:
        return "Content-Signal: ai-input=no"
    if wishes.max_snippet is not None:
        return "max-snippet" if wishes.max_snippet else "nosnippet"
    return "noarchive" if wishes.noarchive else ""


def _section(sections: Sequence[Section], name: str) -> list[Section]:
    """The first with this anchor, or else this heading, and those under it."""
    anchor, heading = _bare(name), name.casefold()
    places = [place for place, each in enumerate(sections) if anchor and _bare(each.anchor) == anchor]
    places += [place for place, each in enumerate(sections) if each.heading.casefold() == heading]
    if not places:
        return []
    first, *rest = sections[places[0] :]
    return [first, *takewhile(lambda each: first.heading and len(each.path) > len(first.path), rest)]


def _section_after(sections: Sequence[Section], passed: set[str]) -> list[Section]:
    """The one that is open after these anchors of the page; before the first section's, the whole page."""
    if begun := [each.anchor for each in sections if _bare(each.anchor) in passed]:
        return _section(sections, begun[-1])
    return list(sections) if passed else []


def _bare(anchor: str) -> str:
    return unquote(anchor.removeprefix("#").removeprefix("?id="))


def _outline(sections: Sequence[Section]) -> list[dict[str, str]]:
    """As many whole levels of headings as the limit allows."""
    listed = [each for each in sections if each.heading or each.anchor]
    if len(listed) > _MAX_LISTED_SECTIONS:
        depths = sorted(len(each.path) for each in listed)
        upper = [each for each in listed if len(each.path) < depths[_MAX_LISTED_SECTIONS]]
        listed = upper if len(upper) > 1 else listed[:_MAX_LISTED_SECTIONS]
    return [
        {"heading": each.heading[:_MAX_NAME_CHARS], "anchor": each.anchor[:_MAX_NAME_CHARS]}
        for each in listed
    ]
