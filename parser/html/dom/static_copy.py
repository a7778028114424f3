"""A page for a mirror: without scripts, in UTF-8, and with every URL rewritten."""

from typing import Protocol

from turbohtml import Comment, Document, Element, Html, Namespace, escape

from parser.assets.css import rewrite_css
from parser.assets.scripting import EMBEDDING_ELEMENTS, SCRIPTING_ELEMENTS, is_scripting
from parser.html.dom.decoding import parse
from parser.html.dom.references import LAZY_IMAGES, LAZY_SOURCES
from parser.urls.normalize import base_url

_UTF8 = "text/html; charset=utf-8"
_DROPPED = (
    f"{', '.join(sorted(SCRIPTING_ELEMENTS))}, meta[http-equiv], meta[charset], noembed, noframes, "
    "template:not([shadowrootmode]), link:not([rel~=stylesheet i], [rel*=icon i])"
)
# A file's bytes are not those that a hash was made of, and a browser lets no file pass a CORS check.
_ONLINE_ONLY = frozenset({"integrity", "crossorigin"})
_POLICY = {"http-equiv": "Content-Security-Policy", "content": "script-src 'none'"}
_MAX_PASSES = 3


class Relinker(Protocol):
    def href(self, base: str, href: str, encoding: str = "utf-8", inlined: bool = False) -> str:
        """What takes an href's place: a relative one if its target is in the mirror."""

    def symbol(self, base: str, href: str) -> str:
        """The markup that an href names in a sprite sheet, or ""."""


def static_html(body: bytes, content_type: str, url: str, links: Relinker) -> bytes:
    document = parse(body, content_type)
    encoding, declared = (document.encoding or "utf-8").lower(), document.select_one("base[href]")
    base = base_url(url, declared.attr("href") if declared else None, encoding)
    _do_what_scripts_would(document)
    _inline_symbols(document, base, links)
    _disarm(document)
    _relink(document, base, encoding, links)
    # Markup can parse into another tree than it was written from, so the result is parsed and checked.
    for _ in range(_MAX_PASSES):
        document = parse(document.encode(), _UTF8)
        if not _disarm(document):
            break
    else:
        document = parse(f"<pre>{escape(document.to_text())}</pre>".encode(), _UTF8)
    if head := document.select_one("head"):
        head.insert(0, Element("meta", _POLICY))
        head.insert(0, Element("meta", {"charset": "utf-8"}))
    return document.encode(options=Html())


def _do_what_scripts_would(document: Document) -> None:
    for image in document.select(LAZY_IMAGES):
        for lazy, name in LAZY_SOURCES.items():
            if value := image.attr(lazy):
                image.attrs[name] = value
    for link in document.select("link[onload]:is([as=style i], [rel~=stylesheet i][media=print i])"):
        link.attrs["rel"], link.attrs["media"] = "stylesheet", "all"
    for fallback in document.select("noscript"):
        fallback.unwrap()


def _inline_symbols(document: Document, base: str, links: Relinker) -> None:
    """A browser takes no `use` from another file on disk."""
    symbols: dict[str, str] = {}
    for use in document.select("use"):
        name = "href" if use.attr("href") else "xlink:href"
        href = use.attr(name) or "#"
        if not href.startswith("#") and (symbol := links.symbol(base, href)):
            use.attrs[name] = fragment = href[href.index("#") :]
            symbols[fragment] = symbol
    if symbols and (body := document.select_one("body")):
        body.insert_adjacent_html(
            "beforeend", f"<svg width=0 height=0><defs>{''.join(symbols.values())}</defs></svg>"
        )


def _disarm(document: Document) -> bool:
    """Returns whether anything was removed."""
    dropped = [*document.select(_DROPPED), *(node for node in document.descendants if type(node) is Comment)]
    for node in dropped:
        node.extract()
    has_changed = bool(dropped)
    for element in document.select("*"):
        for name in list(element.attrs):
            plain = name.rpartition(":")[2].lower()
            if name in _ONLINE_ONLY or is_scripting(element.tag.lower(), plain, element.attr(name) or ""):
                del element.attrs[name]
                has_changed = True
    return has_changed


def _relink(document: Document, base: str, encoding: str, links: Relinker) -> None:
    def restyled(css: str) -> str:
        return rewrite_css(css, lambda href, is_mask: links.href(base, href, encoding, is_mask))

    # The library would rewrite some of the URLs in CSS too, so it is kept from seeing any.
    sheets = [(element, restyled(element.text)) for element in document.select("style")]
    styles = [(element, restyled(element.attr("style") or "")) for element in document.select("[style*='(']")]
    for element, _ in sheets:
        element.clear()
    for element, _ in styles:
        del element.attrs["style"]
    document.rewrite_links(lambda href: links.href(base, href, encoding))
    for element, css in sheets:
        element.set_text(
            css.replace("</", r"<\/")
        )  # an escape may have been undone, and would end the element
    for element, css in styles:
        element.attrs["style"] = css
    for element in document.select(", ".join(EMBEDDING_ELEMENTS)):
        address = element.attr(EMBEDDING_ELEMENTS[element.tag]) or ""
        if (
            ":" in address.partition("#")[0] and element.namespace is Namespace.HTML
        ):  # it is not in the mirror
            element.replace_with(link := Element("a", {"href": address}))
            link.set_text(address)
        elif element.tag == "iframe":
            element.clear()
