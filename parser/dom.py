"""The only module that knows the HTML library: a parsed page, asked for plain values.

Work for each node stays in C. Python sees only the few elements that need a decision, and reshapes
them so that one native pass (an XPath for links, the text renderer for text) gives the right answer.
"""

import re
from operator import attrgetter
from typing import NamedTuple, cast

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
_KEEP_THEIR_TAG = _HEADINGS | {"html", "body", "a"}
_LANDMARK_ROLES = frozenset({"navigation", "banner", "contentinfo", "complementary", "search"})
# Fallbacks that no browser shows, and pronunciation notes, which would break up the word they annotate.
_UNRENDERED = frozenset({"iframe", "video", "audio", "datalist", "noembed", "noframes", "rt"})
# Boxes that the renderer would run into their neighbours, or lay out with bullets, indents and padding.
_BOXES = frozenset(
    {"table", "caption", "tr", "td", "th", "thead", "tbody", "tfoot", "ul", "ol", "menu", "dir", "center"}
    | {"blockquote", "pre", "listing", "xmp", "plaintext", "dialog", "hgroup", "search", "form"}
    | {"fieldset", "legend", "select", "optgroup", "option", "button", "textarea"}
)
_RESHAPED = (*_HEADINGS, *_LANDMARKS, *_UNRENDERED, *_BOXES, "noscript", "svg", "math", "sup")
# The blocks that are left after reshaping.
_BLOCKS = (
    *("div", "p", "li", "dl", "dt", "dd", "h1", "nav", "hr", "section", "article", "main", "address"),
    *("figure", "figcaption", "details", "summary"),
)
_BLOCK_PARENTS = frozenset({*_BLOCKS, *_UNRENDERED, "noscript", "html", "body"})
_parent_tag = attrgetter("parent.tag")
_MARKED = "[hidden], [role], [style*=none i]"
_DISPLAY_NONE = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.IGNORECASE)
_PANEL_ROLES = frozenset({"tabpanel", "region"})  # of a tab and an accordion (ARIA Authoring Practices)
_MIN_NOTED_LETTERS = 3  # after fewer, a superscript is part of the word: km2, 1st, Mme
_SPANS = {"h1": [HEADING], "nav": [LANDMARK]}
_PERMALINK_SIGNS = frozenset({"¶", "#", "§", "🔗", "⚓", "∞", "\uf0c1"})
_ANCHOR_TAGS = ("a", "span")
_MAX_LINK_CHARS = 500  # an unclosed link can hold the rest of the page
_MAX_NOTICE_CHARS = 400  # "This site needs JavaScript", at its wordiest
_MAX_WRAPPERS = 5  # DocBook puts a heading four elements below the section that has its id

_HREFS = XPath("//a/@href")
_RELS = XPath("//a/@rel")


class Rendering(NamedTuple):
    text: str  # ASCII white space is collapsed, but lines may be empty
    spans: list[tuple[int, int, str]]  # HEADING and LANDMARK; they end between blocks and may nest
    heading_ids: list[str]  # one for each HEADING span, in document order
    anchors: list[tuple[str, str, bool]]  # href without fragment, text, nofollow; no jumps within the page


def decode_text(body: bytes, content_type: str) -> str:
    """Plain text as a browser decodes it: by its BOM, else its charset, else detection."""
    label = media_type(content_type)[1]
    detected = detect(body)
    if label and not detected.bom:
        try:
            return body.decode(f"whatwg-{label}")
        except LookupError:
            pass  # the standard ignores an unknown label
    return body.decode(detected.codec or "utf-8").removeprefix("\ufeff")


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

    `render` and `text_without` change the tree, so one of them is the last thing to ask for.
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

    def render(self) -> Rendering:
        hidden = self._reshape()
        anchors = self._anchors()  # a menu that opens on a click is hidden, but its links count
        for element in hidden:
            element.extract()
        text, spans = self._document.to_annotated_text(_SPANS)
        ids = [_anchor_of(heading) for heading in self._document.iter_elements("h1") if heading.to_text()]
        return Rendering(text, spans, ids, anchors)

    def _anchors(self) -> list[tuple[str, str, bool]]:
        anchors = []
        for anchor in self._document.iter_elements("a"):
            href = anchor.attr("href")
            if href is None:
                continue
            text = anchor.to_text()[:_MAX_LINK_CHARS]
            if text in _PERMALINK_SIGNS and "#" in href:
                anchor.clear()
                continue
            before = anchor.previous_sibling
            if type(before) is Element and before.tag == "a" and text[:1].isalnum() and before.attr("href"):
                anchor.insert_before(Text(" "))  # a row of links that only a style sheet sets apart
            address, jumps, _ = href.partition("#")
            if address or not jumps:
                rel = anchor.attr("rel")
                nofollow = rel is not None and "nofollow" in rel.lower()
                anchors.append((address, text or _label(anchor), nofollow))
        return anchors

    def has(self, selector: str) -> bool:
        return self._document.select_one(selector) is not None

    def text_without(self, selector: str) -> str:
        """The visible text outside what the selector matches. Every landmark counts as `nav`."""
        for element in self._reshape():
            element.extract()
        return self._document.remove(selector).to_text()

    def _reshape(self) -> list[Element]:
        """Make every box a div, heading an h1 and landmark a nav. Gives the elements that are hidden."""
        hidden = []
        for element in self._document.select(_MARKED):
            if _is_hidden(element):
                hidden.append(element)
            elif element.attr("role") in _LANDMARK_ROLES and element.tag not in _KEEP_THEIR_TAG:
                element.tag = "nav"
        for element in self._document.iter_elements(_RESHAPED):
            tag = element.tag
            if tag in _BOXES:
                element.tag = "div"
            elif tag in _HEADINGS:
                element.tag = "h1"
            elif tag in _LANDMARKS:
                # Within the content, a header or aside belongs to it (HTML Accessibility API Mappings).
                is_content = tag != "nav" and element.closest("article, main, section, [role=main]")
                element.tag = "div" if is_content else "nav"
            elif tag in ("svg", "math"):
                _reshape_foreign(element)
            elif tag == "sup":
                _set_apart_from_words(element)
            elif tag == "noscript" and not _is_notice(element.text):
                element.tag = "div"
            else:
                hidden.append(element)
        self._break_around_stray_blocks(set(hidden))
        return hidden

    def _break_around_stray_blocks(self, hidden: set[Element]) -> None:
        """The renderer runs a block into its neighbours when its parent is a link, span or custom element."""
        if _BLOCK_PARENTS.issuperset(map(_parent_tag, self._document.iter_elements(_BLOCKS))):
            return
        for block in self._document.iter_elements(_BLOCKS):
            if _parent_tag(block) not in _BLOCK_PARENTS and block not in hidden:
                block.insert_before(Element("br"))
                block.insert_after(Element("br"))


def _settle_template(template: Element) -> None:
    """A template's content is inert, unless it is a declarative shadow root, which is shown."""
    if template.attr("shadowrootmode") is not None:
        for content in template.children:
            template.insert_after(*content.children)
    template.extract()


def _reshape_foreign(element: Element) -> None:
    """Of a drawing or formula, keep only what is drawn, with its labels apart."""
    element.remove("title, desc, metadata, style, script, annotation, annotation-xml")
    for label in element.iter_elements("text"):
        label.append(Text(" "))


def _set_apart_from_words(raised: Element) -> None:
    """Glued to a footnote's mark, a word could not be found."""
    before, mark, after = raised.previous_sibling, raised.text, raised.next_sibling
    if before is not None and mark[:1].isalnum() and _is_word(before.text[-_MIN_NOTED_LETTERS:]):
        raised.insert_before(Text(" "))
    if after is not None and mark[-1:].isalnum() and _is_word(after.text[:_MIN_NOTED_LETTERS]):
        raised.insert_after(Text(" "))


def _is_word(letters: str) -> bool:
    return len(letters) == _MIN_NOTED_LETTERS and letters.isalpha()


def _stand_in_anchor(element: Element) -> None:
    """Put an empty `a` before an area or frame, so that one search finds every link in order."""
    href = element.attr("href" if element.tag == "area" else "src")
    if href:
        label = element.attr("alt") or element.attr("title") or ""
        element.insert_before(Element("a", {"href": href, "rel": element.attr("rel") or "", "title": label}))


def _label(anchor: Element) -> str:
    """What a link without text is called."""
    alts = " ".join(image.attr("alt") or "" for image in anchor.iter_elements("img"))
    label = alts.strip() or anchor.attr("aria-label") or anchor.attr("title") or ""
    return " ".join(label[:_MAX_LINK_CHARS].split())


def _is_hidden(element: Element) -> bool:
    if element.tag in ("html", "body"):
        return False  # hidden only until a script has run, against flicker or framing
    if element.attr("role") in _PANEL_ROLES:
        return False  # content that is one click away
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
    inner = next(filter(None, map(_id_of, heading.iter_elements(_ANCHOR_TAGS))), None)
    if inner:
        return inner
    node, before = heading, ""
    for _ in range(_MAX_WRAPPERS):
        sibling: Node | None = node.previous_sibling
        while sibling is not None:
            if sibling.text.strip():
                return before
            if not before and isinstance(sibling, Element) and sibling.tag in _ANCHOR_TAGS:
                before = _id_of(sibling) or ""
            sibling = sibling.previous_sibling
        parent = node.parent
        if not isinstance(parent, Element) or parent.tag == "body":
            break
        if opened := _id_of(parent):
            return opened
        node = parent
    return before
