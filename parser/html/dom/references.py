"""Everything that a page refers to: its links with their fragments, its assets, and its own anchors."""

from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Element

from parser.assets.css import css_hrefs
from parser.assets.imports import import_map_hrefs, module_hrefs
from parser.content import one_line
from parser.html.directives import robots_directives
from parser.html.dom.anchors import MAX_LINK_CHARS, hrefs_of, label_of
from parser.html.dom.page import Dom, is_document
from parser.urls.normalize import base_url, resolve

#: Scripts that load images as they come into view take them from these attributes.
LAZY_SOURCES = {"data-src": "src", "data-srcset": "srcset"}
LAZY_IMAGES = ":is(img, source):is([data-src], [data-srcset])"

_ASSET_ATTRIBUTES = frozenset({"src", "srcset", "imagesrcset", "poster", "background", "data"})
_SVG_ASSETS = frozenset({"use", "image", "feImage", "script"})
_ASSET_RELATIONS = frozenset({"stylesheet", "preload", "modulepreload", "manifest", "icon"})


class Reference(NamedTuple):
    url: str  # normalised
    fragment: str  # as written
    text: str
    is_asset: bool
    is_followed: bool = False  # by a crawl that has its URL in scope
    is_guess: bool = False  # only a pattern or a convention says that a browser would ask for it


class ReferenceDom(Dom):
    def anchors(self) -> list[str]:
        """What a fragment can name."""
        ids = (element.attr("id") for element in self._document.select("[id]"))
        names = (element.attr("name") for element in self._document.select("a[name]"))
        return list(dict.fromkeys(filter(None, (*ids, *names))))

    def frames(self, url: str) -> list[Reference]:
        base, frames = (
            base_url(url, self.base, self.encoding),
            self._document.select("iframe[src], frame[src]"),
        )
        targets = (resolve(base, frame.attr("src") or "", self.encoding) for frame in frames)
        return [Reference(target, "", "", False) for target in targets if target]

    def references(self, url: str, with_text: bool = True) -> list[Reference]:
        """Distinct: the links, and then the assets. It changes the tree."""
        base = base_url(url, self.base, self.encoding)
        targets: dict[str, str | None] = {}
        found: dict[Reference, None] = {}
        for reference in (*self._links(with_text), *self._assets()):
            address, _, fragment = reference.url.partition("#")
            if fragment.startswith(("/", "!")) and not reference.is_asset:  # a route is a page of its own
                address, fragment = reference.url, ""
            if address not in targets:
                targets[address] = resolve(base, address, self.encoding)
            if (target := targets[address]) and (address.strip() or not reference.is_asset):
                found[Reference(target, fragment.strip(), *reference[2:])] = None
        return list(found)

    def _links(self, with_text: bool) -> Iterator[Reference]:
        follows = not robots_directives(self.robots).nofollow
        anchors = self._document.select("a[href]")
        nofollow = set(self._document.select("a[rel*=nofollow i]"))
        for anchor, href in zip(anchors, hrefs_of(anchors, len(self._body)), strict=False):
            text = one_line(anchor.to_text()[:MAX_LINK_CHARS]) or label_of(anchor) if with_text else ""
            yield Reference(href or "", "", text, False, follows and anchor not in nofollow)
        yield from (Reference(href, "", "", False, follows) for href in self.related if href)
        yield from (Reference(href, "", "", False, follows) for href in self.feeds)

    def _assets(self) -> Iterator[Reference]:
        document, stand_ins = self._document, set()
        for image in document.select(LAZY_IMAGES):
            sources = {name: value for lazy, name in LAZY_SOURCES.items() if (value := image.attr(lazy))}
            image.insert_before(stand_in := Element("img", sources))
            stand_ins.add(stand_in)
        for element, attribute, href in document.links():
            if attribute and _is_asset(element, attribute, href):
                text = one_line((element.attr("alt") or "")[:MAX_LINK_CHARS])
                yield Reference(href, "", text, True, is_guess=element in stand_ins)
        styles = [element.text for element in document.find_all("style")]
        styles += [element.attr("style") or "" for element in document.select("[style*='(']")]
        yield from (Reference(href, "", "", True) for href in css_hrefs(*styles))
        for script in document.select("script[type=module i], script[type=importmap i]"):
            read = module_hrefs if (script.attr("type") or "").lower() == "module" else import_map_hrefs
            yield from (Reference(href, "", "", True, is_guess=True) for href in read(script.text))


def _is_asset(element: Element, attribute: str, href: str) -> bool:
    if element.tag == "link":
        relations = (element.attr("rel") or "").lower().split()
        return any(each in _ASSET_RELATIONS or "-icon" in each for each in relations)
    if element.tag in ("object", "embed") and is_document(element.attr("type") or "", href):
        return False
    if attribute in ("href", "xlink:href"):
        return element.tag in _SVG_ASSETS
    return attribute in _ASSET_ATTRIBUTES and element.tag not in ("iframe", "frame")
