"""Content extraction by media type: title, text, headings and links."""

import re
from dataclasses import replace

from parser.content import Content, one_line, tidy_lines
from parser.errors import ParseError
from parser.html.directives import robots_directives
from parser.html.dom import Dom, decode_text
from parser.html.links import forwarded_to
from parser.sniffing import MediaKind, media_kind_of, media_type
from parser.urls.href_cache import HrefCache, HrefResolver
from parser.urls.normalize import base_url, resolve

_MAX_TITLE_CHARS = 200  # a longer first line is a paragraph
_FRONT_MATTER = re.compile(r"(---|\+\+\+)\n((?:.*\n){1,100}?)\1$", re.MULTILINE)  # YAML or TOML, in Markdown
_TITLE_FIELD = re.compile(r"^title ?[:=] ?(.*\w.*)", re.MULTILINE)
# What stands above a heading: a comment, label, directive or field of reStructuredText; a comment or badge
# of Markdown; an import of MDX.
_PREAMBLE = re.compile(r"""\s*(?:\.\.\s|:[\w -]+:\s|<!--|\[?!\[|import .*["'])""")
_HEADING = re.compile(r"^(?:# .+|.*(?=\n([=*#~^-])\1\1+$))", re.MULTILINE)
_MAX_PREAMBLE_CHARS = 5000  # room for a licence
_SHARP = re.compile(r"\b[A-Z]#$")  # as in C#

_memory = HrefCache()


def extract(body: bytes, content_type: str, url: str) -> Content:
    """Read an HTML, plain text or PDF page. Raises ParseError for anything else, or an unreadable PDF."""
    kind = media_kind_of(content_type, url, body)
    if kind is MediaKind.HTML:
        return _read_html(body, content_type, url)
    if kind is MediaKind.TEXT:
        text = decode_text(body, content_type)
        return _titled_by_first_line(Content(title=_heading_after_preamble(text), text=tidy_lines(text)))
    if kind is MediaKind.PDF:
        from parser.extractors.pdf import read_pdf

        return _titled_by_first_line(read_pdf(body))
    if kind is None and media_kind_of(content_type, url) is MediaKind.TEXT:
        raise ParseError("not plain text: it has control characters, as binary data or unmarked UTF-16 has")
    raise ParseError(f"not HTML, plain text or PDF (type {media_type(content_type)[0]!r})")


def _undecorated(line: str) -> str:
    return line.strip("#=*-_~ ") + ("#" if _SHARP.search(line[-3:]) else "")


def _heading_after_preamble(text: str) -> str:
    """The first heading of a text that opens with markup which its readers never see."""
    head = text[:_MAX_PREAMBLE_CHARS]
    if not _PREAMBLE.match(head):
        return ""
    found = _HEADING.finditer("\n".join(map(one_line, head.splitlines())))
    headings = (_undecorated(each[0]) for each in found if not _PREAMBLE.match(each[0]))
    return next(filter(None, headings), "")[:_MAX_TITLE_CHARS]


def _titled_by_first_line(content: Content) -> Content:
    if content.title:
        return content
    text = content.text
    if matter := _FRONT_MATTER.match(text):
        named = _TITLE_FIELD.search(matter[2])
        text = named[1].strip("\"'") if named else text[matter.end() :]
    lines = map(_undecorated, text.split("\n", 5)[:5])
    title = next(filter(None, lines), "")
    return replace(content, title=title if len(title) <= _MAX_TITLE_CHARS else "")


def _read_html(body: bytes, content_type: str, url: str) -> Content:
    dom = Dom(body, content_type)
    base = base_url(url, dom.base, dom.encoding)
    rules = robots_directives(dom.robots)
    title = one_line(dom.title()) or one_line(dom.meta("og:title"))
    description = one_line(dom.meta("description") or dom.meta("og:description"))
    text, headings, landmarks, links = dom.render(HrefResolver(_memory, base, dom.encoding))
    if rules.nofollow:
        links = tuple(dict.fromkeys(link._replace(nofollow=True) for link in links))
    return Content(
        title=title or (headings[0].text if headings else ""),
        description=description,
        text=text,
        headings=headings,
        links=links,
        canonical=resolve(base, dom.canonical, dom.encoding) if dom.canonical else None,
        noindex=rules.noindex or forwarded_to(dom, url, base) is not None,
        landmarks=landmarks,
    )
