"""The indexer's view of a page: its title, text, headings and links."""

import re
from dataclasses import replace
from functools import lru_cache, partial

from parser.content import Content, Heading, Link, one_line, tidy_lines
from parser.directives import robots_directives
from parser.dom import HEADING, Dom, decode_text
from parser.errors import ParseError
from parser.formats import Format, format_of, media_type
from parser.links import forwarded_to
from parser.urls import base_url, depends_on_page, directory_of, resolve

_MAX_HEADING_CHARS = 500  # an unclosed heading can hold the rest of the page
_MAX_TITLE_CHARS = 200  # a longer first line is a paragraph
_MAX_CACHED_HREFS, _MAX_CACHED_CHARS = 32_768, 200  # about 12 MB
_FRONT_MATTER = re.compile(r"(---|\+\+\+)\n((?:.*\n){1,100}?)\1$", re.MULTILINE)  # YAML or TOML, in Markdown
_TITLE_FIELD = re.compile(r"^title ?[:=] ?(.*\w.*)", re.MULTILINE)

_make_link = partial(tuple.__new__, Link)  # Link._make, without its Python frame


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
    if kind is None and format_of(content_type, url) is Format.TEXT:
        raise ParseError("not plain text: it has control characters, as binary data or unmarked UTF-16 has")
    raise ParseError(f"not HTML, plain text or PDF (type {media_type(content_type)[0]!r})")


def _titled_by_first_line(content: Content) -> Content:
    if content.title:
        return content
    text = content.text
    if matter := _FRONT_MATTER.match(text):
        named = _TITLE_FIELD.search(matter[2])
        text = named[1].strip("\"'") if named else text[matter.end() :]
    lines = (line.strip("#=*-_~ ") for line in text.split("\n", 5)[:5])
    title = next(filter(None, lines), "")
    return replace(content, title=title if len(title) <= _MAX_TITLE_CHARS else "")


def _read_html(body: bytes, content_type: str, url: str) -> Content:
    dom = Dom(body, content_type)
    base = base_url(url, dom.base, dom.encoding)
    rules = robots_directives(dom.robots)
    title = one_line(dom.title()) or one_line(dom.meta("og:title"))
    description = one_line(dom.meta("description") or dom.meta("og:description"))
    rendering = dom.render()
    links = _links(rendering.anchors, base, dom.encoding)
    if rules.nofollow:
        links = tuple(dict.fromkeys(link._replace(nofollow=True) for link in links))
    text, headings, chrome = _layout(rendering.text, rendering.spans, rendering.heading_ids)
    return Content(
        title=title or (headings[0].text if headings else ""),
        description=description,
        text=text,
        headings=headings,
        links=links,
        canonical=resolve(base, dom.canonical, dom.encoding) if dom.canonical else None,
        noindex=rules.noindex or forwarded_to(dom, url, base) is not None,
        chrome=chrome,
    )


def _links(anchors: list[tuple[str, str, bool]], base: str, encoding: str) -> tuple[Link, ...]:
    directory = directory_of(base)
    links: dict[tuple[str, str, bool], None] = {}
    for href, text, nofollow in dict.fromkeys(anchors):
        url = len(href) <= _MAX_CACHED_CHARS and _resolve_in(directory, href, encoding)
        if url := url or resolve(base, href, encoding):
            links[url, text if text.isprintable() else one_line(text), nofollow] = None
    return tuple(map(_make_link, links))


@lru_cache(maxsize=_MAX_CACHED_HREFS)
def _resolve_in(directory: str, href: str, encoding: str) -> str | None:
    """Where an href leads from every page of a directory, whose pages share most of their links."""
    return None if depends_on_page(href) else resolve(directory, href, encoding)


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
            headings.append(
                Heading(text[start : min(end, start + _MAX_HEADING_CHARS)].replace("\n", " "), anchor, start)
            )
        elif chrome and start <= chrome[-1][1] + 1:
            chrome[-1] = (chrome[-1][0], max(end, chrome[-1][1]))
        else:
            chrome.append((start, end))
    return text, tuple(headings), tuple(chrome)


def _tidy(rendered: str) -> str:
    """`tidy_lines` for the renderer's output, in which ASCII white space is already collapsed."""
    lines = [line if line.isprintable() else one_line(line) for line in rendered.split("\n") if line]
    return "\n".join(filter(None, lines))
