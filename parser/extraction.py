"""The indexer's view of a page: its title, text, headings and links."""

from dataclasses import replace
from functools import lru_cache

from parser.content import Content, Heading, Link, one_line, tidy_lines
from parser.directives import robots_directives
from parser.dom import HEADING, Dom, decode_text
from parser.errors import ParseError
from parser.formats import Format, format_of, media_type
from parser.urls import base_url, depends_on_page, directory_of, resolve

_MAX_TITLE_CHARS = 200  # a longer first line is a paragraph
_MAX_CACHED_CHARS = 300  # keeps the link cache under 20 MB


def extract(body: bytes, content_type: str, url: str) -> Content:
    """Read an HTML, plain text or PDF page. Raises ParseError for anything else, or an unreadable PDF."""
    kind = format_of(content_type, url, body)
    if kind is Format.HTML:
        return _read_html(body, content_type, url)
    if kind is Format.TEXT:
        return _titled_by_first_line(Content(text=tidy_lines(decode_text(body, content_type))))
    if kind is Format.PDF:
        from parser.pdf import read_pdf

        return _titled_by_first_line(read_pdf(body))
    raise ParseError(f"not HTML, plain text or PDF (type {media_type(content_type)[0]!r})")


def _titled_by_first_line(content: Content) -> Content:
    if content.title:
        return content
    lines = (line.strip("#=*-_~ ") for line in content.text.split("\n", 5)[:5])
    title = next(filter(None, lines), "")
    return replace(content, title=title if len(title) <= _MAX_TITLE_CHARS else "")


def _read_html(body: bytes, content_type: str, url: str) -> Content:
    dom = Dom(body, content_type)
    base = base_url(url, dom.base, dom.encoding)
    rules = robots_directives(dom.robots)
    links = _links(dom, base, rules.nofollow)
    text, headings, chrome = _layout(*dom.render())
    title = one_line(dom.title or "") or one_line(dom.metas.get("og:title", ""))
    return Content(
        title=title or (headings[0].text if headings else ""),
        description=one_line(dom.metas.get("description") or dom.metas.get("og:description", "")),
        text=text,
        headings=headings,
        links=links,
        canonical=resolve(base, dom.canonical, dom.encoding) if dom.canonical else None,
        noindex=rules.noindex,
        chrome=chrome,
    )


def _links(dom: Dom, base: str, page_nofollow: bool) -> tuple[Link, ...]:
    directory, encoding = directory_of(base), dom.encoding
    links = []
    for href, text, nofollow in dict.fromkeys(dom.anchors()):
        if depends_on_page(href) or len(href) + len(text) > _MAX_CACHED_CHARS:
            links.append(_link(base, href, encoding, text, nofollow or page_nofollow))
        else:
            links.append(_cached_link(directory, href, encoding, text, nofollow or page_nofollow))
    return tuple(filter(None, dict.fromkeys(links)))


def _link(base: str, href: str, encoding: str, text: str, nofollow: bool) -> Link | None:
    url = resolve(base, href, encoding)
    return Link(url, one_line(text), nofollow) if url else None


_cached_link = lru_cache(maxsize=16_384)(_link)


def _layout(
    rendered: str, spans: list[tuple[int, int, str]], anchors: list[str]
) -> tuple[str, tuple[Heading, ...], tuple[tuple[int, int], ...]]:
    """Tidy the rendered text piece by piece, to learn where each span's ends fall afterwards."""
    cuts = sorted({len(rendered), *[end for span in spans for end in span[:2]]})
    pieces, moved, length, previous = [], {}, 0, 0
    for cut in cuts:
        if piece := _tidy(rendered[previous:cut]):
            pieces.append(piece)
            length += len(piece) + 1
        moved[cut], previous = length, cut
    text = "\n".join(pieces)

    headings: list[Heading] = []
    chrome: list[tuple[int, int]] = []
    next_anchor = iter(anchors)
    for old_start, old_end, label in sorted(spans):
        start, end = moved[old_start], moved[old_end] - 1
        anchor = next(next_anchor, "") if label == HEADING else ""
        if start >= end:
            continue
        if label == HEADING:
            headings.append(Heading(text[start:end].replace("\n", " "), anchor, start))
        elif chrome and start <= chrome[-1][1] + 1:
            chrome[-1] = (chrome[-1][0], max(end, chrome[-1][1]))
        else:
            chrome.append((start, end))
    return text, tuple(headings), tuple(chrome)


def _tidy(rendered: str) -> str:
    """`tidy_lines` for the renderer's output, in which ASCII white space is already collapsed."""
    return "\n".join(
        filter(None, [line if line.isascii() else one_line(line) for line in rendered.split("\n")])
    )
