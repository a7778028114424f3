"""The only module that knows the HTML library: a parsed page, asked for plain values.

Work for each node stays in C. Python sees only the few elements that need a decision, and reshapes
them so that one native pass (an XPath for links, the text renderer for text) gives the right answer.
"""

import re
from collections.abc import Iterator
from typing import cast

import turbohtml
from turbohtml import Document, Element, Node, Text, XPath
from turbohtml.detect import detect

from parser.directives import ROBOTS_TOKEN, Refresh, read_refresh
from parser.formats import XHTML, media_type

HEADING, LANDMARK = "heading", "landmark"

_FEED_TYPES = frozenset({"application/rss+xml", "application/atom+xml", "application/rdf+xml"})
_ROBOTS_NAMES = frozenset({"robots", ROBOTS_TOKEN})
_XML_ENCODING = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
# In XHTML these may close themselves; to the HTML parser they would swallow what follows.
_SELF_CLOSED = re.compile(rb"<(a|script|style|title|textarea|iframe|div|span|video|object)(\s[^<>]*)?/>")

_DECLARING = ("base", "meta", "link", "title", "template", "area", "frame", "iframe")
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_LANDMARKS = frozenset({"nav", "header", "footer", "aside"})
_LANDMARK_ROLES = frozenset({"navigation", "banner", "contentinfo", "complementary", "search"})
# Fallbacks that no browser shows, and pronunciation notes, which would break up the word they annotate.
_UNRENDERED = frozenset({"iframe", "video", "audio", "datalist", "noembed", "noframes", "rt"})
# Boxes that the renderer would run into their neighbours, or lay out with bullets, indents and padding.
_BOXES = frozenset(
    [
        "table",
        "caption",
        "thead",
        "tbody",
        "tfoot",
        "tr",
        "td",
        "th",
        "ul",
        "ol",
        "menu",
        "dir",
        "blockquote",
        "pre",
        "listing",
        "xmp",
        "plaintext",
        "center",
        "form",
        "fieldset",
        "legend",
        "dialog",
        "hgroup",
        "search",
        "select",
        "optgroup",
        "option",
        "button",
        "textarea",
    ]
)
_RESHAPED = (*_HEADINGS, *_LANDMARKS, *_UNRENDERED, *_BOXES, "noscript", "text")
_MARKED = "[hidden], [role], [style*=none i]"
_DISPLAY_NONE = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.IGNORECASE)
_SPANS = {"h1": [HEADING], "nav": [LANDMARK]}
_PERMALINK_SIGNS = frozenset({"¶", "#", "§", "🔗", "⚓", "∞", "\uf0c1"})
_MAX_NOTICE_CHARS = 400  # "This site needs JavaScript", at its wordiest
_MAX_WRAPPERS = 5  # DocBook puts a heading four elements below the section that has its id

_HREFS = XPath("//a/@href")
_RELS = XPath("//a/@rel")


def decode_text(body: bytes, content_type: str) -> str:
    """Plain text as a browser decodes it: by its BOM, else its charset, else detection."""
    label = media_type(content_type)[1]
    detected = detect(body)
    if label and not detected.bom:
        try:
            return body.decode(f"whatwg-{label}")
        except LookupError:
            pass  # the standard ignores an unknown label
    return body.decode(detected.codec or "utf-8")


def _parse(body: bytes, content_type: str) -> Document:
    essence, label = media_type(content_type)
    is_xml = essence == XHTML or essence.endswith("/xml")
    if is_xml:
        body = _SELF_CLOSED.sub(rb"<\1\2></\1>", body)
    declared = None if label else _XML_ENCODING.match(body)
    if declared and (is_xml or body.find(b"charset", 0, 1024) < 0) and b"16" not in declared[1]:
        label = declared[1].decode()
    try:
        return _parse_as(body, label)
    except LookupError:  # the standard ignores an unknown label
        return _parse_as(body, None)


def _parse_as(body: bytes, label: str | None) -> Document:
    return turbohtml.parse(
        body, encoding=label, detect_encoding=True, positions=False, allow_declarative_shadow_roots=False
    )


class Dom:
    """A parsed page. Its attributes are what the page declares; hrefs are as written.

    The methods change the tree, so ask for links before text, and for each once.
    """

    def __init__(self, body: bytes, content_type: str) -> None:
        self._document = _parse(body, content_type)
        self.encoding = (self._document.encoding or "utf-8").lower()
        self.title: str | None = None
        self.metas: dict[str, str] = {}  # the first content given for each lower-case name or property
        self.robots: list[str] = []
        self.base: str | None = None
        self.canonical: str | None = None
        self.refresh: Refresh | None = None
        self.related: list[str] = []  # canonical, next, and a refresh meant for clients without scripts
        self.feeds: list[str] = []
        self._read_declarations()

    def _read_declarations(self) -> None:
        elements = list(self._document.iter_elements(_DECLARING))
        templates = [element for element in elements if element.tag == "template"]
        if templates:
            for template in templates:
                _settle_template(template)
            elements = list(self._document.iter_elements(_DECLARING))
        for element in elements:
            tag = element.tag
            if tag == "link":
                self._read_link(element)
            elif tag == "meta":
                self._read_meta(element)
            elif tag == "title":
                if self.title is None and element.namespace is turbohtml.Namespace.HTML:
                    self.title = element.text
            elif tag == "base":
                self.base = element.attr("href") if self.base is None else self.base
            else:
                _stand_in_anchor(element)

    def _read_link(self, link: Element) -> None:
        rel = link.attr("rel")
        if rel == "stylesheet" or not rel or not (href := link.attr("href")):
            return
        kinds = rel.lower().split()
        if "canonical" in kinds and self.canonical is None:
            self.canonical = href
            self.related.append(href)
        elif "next" in kinds and "nofollow" not in kinds:
            self.related.append(href)
        elif "alternate" in kinds and media_type(link.attr("type") or "")[0] in _FEED_TYPES:
            self.feeds.append(href)

    def _read_meta(self, meta: Element) -> None:
        content = meta.attr("content")
        if not content:
            return
        name = (meta.attr("name") or meta.attr("property") or "").strip().lower()
        if name in _ROBOTS_NAMES:
            self.robots.append(content)
        elif name:
            self.metas.setdefault(name, content)
        elif (meta.attr("http-equiv") or "").lower() == "refresh" and (refresh := read_refresh(content)):
            if meta.closest("noscript"):
                self.related.append(refresh.href)
            elif self.refresh is None:
                self.refresh = refresh

    def followed_hrefs(self) -> list[str]:
        """The hrefs of anchors, image maps and frames that are not rel=nofollow, with repeats."""
        if "nofollow" in " ".join(cast("list[str]", _RELS(self._document))).lower():
            anchors = self._document.select("a[href]:not([rel*=nofollow i])")
            return [anchor.attr("href") or "" for anchor in anchors]
        return cast("list[str]", _HREFS(self._document))

    def anchors(self) -> Iterator[tuple[str, str, bool]]:
        """The href, raw text and nofollow flag of each link that leaves the page."""
        for anchor in self._document.iter_elements("a"):
            href = anchor.attr("href")
            if href is None:
                continue
            following = anchor.next_sibling
            if type(following) is Element and following.tag == "a" and following.text[:1].isalnum():
                anchor.insert_after(Text(" "))  # a row of links that only a style sheet sets apart
            if not href.startswith("#"):
                rel = anchor.attr("rel")
                yield href, anchor.to_text() or _label(anchor), bool(rel and "nofollow" in rel.lower())
            elif anchor.text.strip() in _PERMALINK_SIGNS:
                anchor.clear()

    def render(self) -> tuple[str, list[tuple[int, int, str]], list[str]]:
        """The visible text, its HEADING and LANDMARK spans, and the anchor of each heading span in order.

        Spans start and end between blocks, may nest, and are in no particular order.
        """
        headings = self._reshape()
        text, spans = self._document.to_annotated_text(_SPANS)
        return text, spans, [_anchor_of(heading) for heading in headings if heading.to_text()]

    def has(self, selector: str) -> bool:
        return self._document.select_one(selector) is not None

    def text_without(self, selector: str) -> str:
        """The visible text outside what the selector matches. Every landmark counts as `nav`."""
        self._document.remove(selector)
        self._reshape()
        return self._document.remove(selector).to_text()

    def _reshape(self) -> list[Element]:
        """Drop what is not shown, make every box a div, heading an h1 and landmark a nav; give the h1s."""
        for element in self._document.select(_MARKED):
            if _is_hidden(element):
                element.extract()
            elif element.attr("role") in _LANDMARK_ROLES and element.tag not in _HEADINGS:
                element.tag = "nav"
        headings = []
        for element in self._document.iter_elements(_RESHAPED):
            tag = element.tag
            if tag in _BOXES:
                element.tag = "div"
            elif tag in _HEADINGS:
                element.tag = "h1"
                headings.append(element)
            elif tag in _LANDMARKS:
                # Within the content, a header or aside belongs to it (HTML Accessibility API Mappings).
                is_content = tag != "nav" and element.closest("article, main, section, [role=main]")
                element.tag = "div" if is_content else "nav"
            elif tag == "text":  # an SVG label
                element.append(Text(" "))
            elif tag == "noscript" and not _is_notice(element.text):
                element.tag = "div"
            else:
                element.clear()
        return headings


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


def _label(anchor: Element) -> str:
    """What a link without text is called."""
    alts = " ".join(image.attr("alt") or "" for image in anchor.iter_elements("img"))
    return alts.strip() or anchor.attr("aria-label") or anchor.attr("title") or ""


def _is_hidden(element: Element) -> bool:
    if element.tag in ("html", "body"):
        return False  # hidden only until a script has run, against flicker or framing
    hidden = element.attr("hidden")
    if hidden is not None:
        # React streams finished content in <div hidden id="S:n"> and then moves it into place.
        return hidden.lower() != "until-found" and not (element.attr("id") or "").startswith("S:")
    return _DISPLAY_NONE.search(element.attr("style") or "") is not None


def _is_notice(text: str) -> bool:
    return len(text.strip()) < _MAX_NOTICE_CHARS and "javascript" in text.lower()


def _id_of(element: Element) -> str | None:
    return element.attr("id") or (element.attr("name") if element.tag == "a" else None)


def _anchor_of(heading: Element) -> str:
    """The id of a heading, of what it opens, of an anchor in it, or of an empty anchor just before it."""
    if own := heading.attr("id"):
        return own
    inner = next(filter(None, map(_id_of, heading.iter_elements(("a", "span")))), None)
    if inner:
        return inner
    node, before = heading, ""
    for _ in range(_MAX_WRAPPERS):
        sibling: Node | None = node.previous_sibling
        while sibling is not None:
            if sibling.text.strip():
                return before
            if not before and isinstance(sibling, Element):
                before = _id_of(sibling) or ""
            sibling = sibling.previous_sibling
        parent = node.parent
        if not isinstance(parent, Element) or parent.tag == "body":
            break
        if opened := _id_of(parent):
            return opened
        node = parent
    return before
