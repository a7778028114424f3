"""A parsed page: its metadata, links and text."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import islice
from typing import Any

from turbohtml import Element, Namespace

from parser.content import Link
from parser.html.directives import ROBOTS_TOKEN, Refresh, read_refresh
from parser.html.dom.anchors import hrefs_of, links_of
from parser.html.dom.cleaning import ALT, clean, fold_navigation
from parser.html.dom.decoding import parse
from parser.html.dom.exclusions import MARKS, remove_excluded
from parser.html.dom.facts import declared_language, published_on, structured_data
from parser.html.dom.rendering import FlatTree, mark_edges, mark_hints
from parser.html.dom.visible import VisiblePage
from parser.sniffing import media_type
from parser.urls.href_cache import HrefResolver

_FEED_TYPES = frozenset({"application/rss+xml", "application/atom+xml", "application/rdf+xml"})
_PAGE_TYPES = frozenset({"text/html", "application/xhtml+xml", "application/pdf"})
_PAGE_FILE = re.compile(r"\.(?:pdf|x?html?)(?![^?#])", re.IGNORECASE)
_TO_PAGES = frozenset({"canonical", "next", "prev", "previous", "alternate"})
_NOT_TO_PAGES = frozenset({"nofollow", "stylesheet", "icon"})  # as in "alternate stylesheet"
_ROBOTS_NAMES = ("robots", ROBOTS_TOKEN)

# These only spare Python the elements that cannot matter. "bot" is in each of _ROBOTS_NAMES.
_TELLING_METAS = "meta[name*=bot i], meta[property*=bot i], meta[http-equiv=refresh i]"
_FOLLOWED_TO_PAGES = 'a[href]:not([href^="#"], [rel*=nofollow i])'
_TELLING_LINKS = "link[rel*=canonical i], link[rel*=next i], link[rel*=prev i], link[rel*=alternate i]"
_FIRST_BLOCKS = 5
_MAY_HIDE = (
    "[hidden], [style], [role]:not([role=main]), nav, header, footer, aside, noscript, script, style, "
    "video, audio, datalist, svg, math"
)


class Dom:
    """Its attributes are what the page declares; hrefs are as written.

    `visible` and `text_without` change the tree, so one of them is the last thing to ask for.
    """

    def __init__(self, body: bytes, content_type: str) -> None:
        document = self._document = parse(body, content_type)
        self._body = body
        for template in document.find_all("template"):
            _settle_template(template)
        self.encoding = (document.encoding or "utf-8").lower()
        self.declares_encoding = document.encoding_confidence == "certain"
        base = document.select_one("base[href]")
        self.base = base.attr("href") if base else None
        self.robots: list[str] = []
        self.canonical: str | None = None
        self.refresh: Refresh | None = None
        self.related: list[
            str
        ] = []  # relations, embedded documents, and a refresh for clients without scripts
        self.feeds: list[str] = []
        for link in document.select(_TELLING_LINKS):
            self.add_relation(link.attr("href") or "", link.attr("rel") or "", link.attr("type") or "")
        for meta in document.select(_TELLING_METAS):
            self._read_meta(meta)
        for element in document.find_all("area") + document.find_all("frame") + document.find_all("iframe"):
            _stand_in_anchor(element)
        for element in document.find_all("object") + document.find_all("embed"):
            source = element.attr("data") or element.attr("src") or ""
            if is_document(element.attr("type") or "", source):
                self.related.append(source)

    def add_relation(self, href: str, rel: str, content_type: str) -> None:
        """Take in a `link` element, or a Link header's equivalent of one."""
        kinds, essence = set(rel.lower().split()), content_type and media_type(content_type)[0]
        if href and "canonical" in kinds and self.canonical is None:
            self.canonical = href
        if not href or kinds & _NOT_TO_PAGES:
            return
        if "alternate" in kinds and essence in _FEED_TYPES:
            self.feeds.append(href)
        elif kinds & _TO_PAGES and (not essence or essence in _PAGE_TYPES):
            self.related.append(href)

    def _read_meta(self, meta: Element) -> None:
        name, content = _name_of(meta), meta.attr("content") or ""
        if name in _ROBOTS_NAMES:
            self.robots.append(content)
        elif not name and (refresh := read_refresh(content)):
            if meta.closest("noscript"):
                self.related.append(refresh.href)
            elif self.refresh is None:
                self.refresh = refresh

    def title(self) -> str:
        for title in self._document.find_all("title"):
            if title.namespace is Namespace.HTML:
                return title.text
        return ""

    def meta(self, name: str) -> str:
        """The first content given for a lower-case name or property."""
        for meta in self._document.select(f'meta[name*="{name}" i], meta[property*="{name}" i]'):
            if _name_of(meta) == name and (content := meta.attr("content")):
                return content
        return ""

    def followed_hrefs(self, *, jumps: bool = True) -> list[str]:
        """The hrefs of anchors, image maps and frames that are not rel=nofollow, with repeats.

        `jumps` are those that are only a fragment.
        """
        selector = "a[href]:not([rel*=nofollow i])" if jumps else _FOLLOWED_TO_PAGES
        return hrefs_of(self._document.select(selector), len(self._body))

    def has(self, selector: str) -> bool:
        return self._document.select_one(selector) is not None

    def has_plain_block(self, words: int) -> bool:
        """Whether one of the first paragraphs or listings surely shows so many words."""
        blocks = islice(self._document.iter_elements(("p", "pre")), _FIRST_BLOCKS)
        return any(
            len(block.text.split(maxsplit=words)) >= words
            and not (block.closest(_MAY_HIDE) or block.select_one(_MAY_HIDE))
            for block in blocks
        )

    def language(self) -> str:
        return declared_language(self._document)

    def published(self) -> date | None:
        return published_on(self._document)

    def data(self, base: str) -> dict[str, Any]:
        return structured_data(self._document, base)

    def links(self, known: HrefResolver) -> tuple[Link, ...]:
        return links_of(self._document, len(self._body), known)

    def exclude(self, selector: str) -> bool:
        """Remove what the page keeps out of search, and what any selector matches. False if nothing."""
        return remove_excluded(self._document, selector)

    def exclusions(self, selectors: Sequence[str]) -> dict[str, int]:
        """How many parts `exclude` would remove, by the attribute or the selector that asks for it."""
        return {rule: size for rule in (*MARKS, *selectors) if (size := len(self._document.select(rule)))}

    def visible(self, *, navigation: bool, hints: bool) -> VisiblePage:
        if not navigation:
            fold_navigation(self._document)
        clean(self._document)
        if hints:
            mark_hints(self._document)
        elif next(self._document.iter_elements("main"), None) is None:
            mark_edges(self._document)
        return VisiblePage(self._document)

    def text_without(self, selector: str) -> str:
        """The visible text outside what the selector matches. Every landmark counts as `nav`."""
        clean(self._document.remove(selector))
        FlatTree(self._document.remove(f"{ALT}, {selector}"))
        return self._document.to_text()


def is_document(content_type: str, href: str) -> bool:
    """Whether an embedded object is a page, and not a picture or a film."""
    return media_type(content_type)[0] in _PAGE_TYPES or _PAGE_FILE.search(href) is not None


def _name_of(meta: Element) -> str:
    return (meta.attr("name") or meta.attr("property") or "").strip().lower()


def _settle_template(template: Element) -> None:
    """A template's content is inert, unless it is a declarative shadow root, which is shown."""
    if template.attr("shadowrootmode") is not None:
        for content in template.children:
            template.insert_after(*content.children)
    template.extract()


def _stand_in_anchor(element: Element) -> None:
    """Put an empty `a` before an area or frame, so that one search finds every link in order."""
    href = element.attr("href" if element.tag == "area" else "src")
    if href:
        label = element.attr("alt") or element.attr("title") or ""
        element.insert_before(Element("a", {"href": href, "rel": element.attr("rel") or "", "title": label}))
