"""Sitemap and feed parsing: XML, index or text, any of them gzipped; RSS and Atom."""

import gzip
import html
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from parser.dates import latest_time
from parser.errors import ParseError
from parser.html.dom import decode_text
from parser.sniffing import GZIP_MAGIC, UTF16_BOMS
from parser.urls.normalize import normalize, resolve

if TYPE_CHECKING:
    from lxml.etree import _Element

# sitemaps.org allows 50 MiB and 50,000 URLs. Real sitemaps overstep both, so we allow more.
MAX_SITEMAP_BYTES = 100 * 2**20
MAX_SITEMAP_URLS = 1_000_000
# Each takes about 100 bytes while it is read. A real file of MAX_SITEMAP_BYTES has fewer.
MAX_SITEMAP_PARTS = 10_000_000

_ROOT = re.compile(
    rb"(?:\s|<\?[^>]*>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\])?\s*>)*+"
    rb"<(?:[\w.-]+:)?(urlset|sitemapindex|rss|RDF|feed)[\s/>]",
    re.DOTALL,
)
_ENTRY_TAGS = {b"urlset": "url", b"sitemapindex": "sitemap", b"rss": "item", b"RDF": "item", b"feed": "entry"}
# An "&" or "<" that is not a numeric reference or a tag. CDATA is matched so as to be passed over.
_FRAGILE = re.compile(
    rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?:(?:amp|lt|gt|quot|apos);|(?!#\w+;))|<(?=[\s\d=])", re.S
)
_NUMERIC = {
    written: b"&#%d;" % ord(html.unescape(written.decode()))
    for written in (b"&", b"<", b"&amp;", b"&lt;", b"&gt;", b"&quot;", b"&apos;")
}
_URL_LINE = re.compile(r"https?://\S+", re.IGNORECASE)
_MAX_TITLE_LINES = 3
_SNIFFED_BYTES = 65_536


@dataclass(frozen=True, slots=True)
class Sitemap:
    pages: list[str]
    listings: list[str]  # the sitemaps of an index, or the next page of a feed
    lastmods: dict[str, int] = field(default_factory=dict)  # by when each page last changed, as Unix time


class _Entry(NamedTuple):
    url: str | None
    is_listing: bool = False
    lastmod: int | None = None


def read_sitemap(body: bytes, url: str) -> Sitemap | None:
    """The normalised, distinct URLs in a sitemap or feed; None if the content is neither.

    Names and headers often misstate these files, so only the content counts.
    """
    if body.startswith(GZIP_MAGIC):
        start = _unpack(body, _SNIFFED_BYTES)
        if not _ROOT.match(_from_first_sign(start)) and not _url_lines(start):
            return None
        body = _unpack(body, MAX_SITEMAP_BYTES + 1)
    if len(body) > MAX_SITEMAP_BYTES:
        raise ParseError(f"the sitemap or feed is larger than {MAX_SITEMAP_BYTES >> 20} MiB")
    if max(map(body.count, b"<&\r\n")) > MAX_SITEMAP_PARTS:
        raise ParseError(f"the sitemap or feed has more than {MAX_SITEMAP_PARTS:,} tags, entities or lines")
    markup = _from_first_sign(body)
    if root := _ROOT.match(markup):
        return _collect(_xml_entries(_mend(markup, root[1]), _ENTRY_TAGS[root[1]], url))
    if not _url_lines(body[:_SNIFFED_BYTES]):
        return None
    return _collect(_Entry(normalize(line)) for line in _url_lines(body))


def _unpack(body: bytes, max_bytes: int) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as packed:
            while piece := packed.read1(min(_SNIFFED_BYTES, max_bytes - unpacked.tell())):
                unpacked.write(piece)
    except (OSError, EOFError, zlib.error) as error:
        # Scripts often print a blank line or a comment after the last byte of a whole file.
        if not str(error).startswith("Not a gzipped file"):
            raise ParseError("the gzip file is damaged or cut short") from error
    return unpacked.getvalue()


def _from_first_sign(body: bytes) -> bytes:
    """The body without the BOM and blank lines that scripts print before an XML declaration."""
    if body.startswith(UTF16_BOMS):
        return re.sub(r"^\s*<\?xml[^>]*>", "", decode_text(body, "")).encode()
    return body.lstrip(b"\xef\xbb\xbf \t\r\n")


def _url_lines(body: bytes) -> list[str]:
    """The lines that are URLs, or none if the text is prose that only mentions some."""
    lines = [line for line in map(str.strip, decode_text(body, "").splitlines()) if line and line[0] != "#"]
    urls = [line for line in lines if _URL_LINE.match(line)]
    others = len(lines) - len(urls)
    return urls if others <= max(min(_MAX_TITLE_LINES, len(urls) - 1), len(urls) // 10) else []


def _collect(entries: Iterable[_Entry]) -> Sitemap:
    pages: dict[str, None] = {}
    sitemaps: dict[str, None] = {}
    lastmods: dict[str, int] = {}
    for url, is_listing, lastmod in entries:
        if url:
            (sitemaps if is_listing else pages)[url] = None
            if lastmod and not is_listing:
                lastmods[url] = max(lastmod, lastmods.get(url, 0))
            if len(pages) + len(sitemaps) > MAX_SITEMAP_URLS:
                raise ParseError(f"the sitemap or feed has more than {MAX_SITEMAP_URLS:,} URLs")
    return Sitemap(list(pages), list(sitemaps), lastmods)


def _mend(markup: bytes, root: bytes) -> bytes:
    """Remove the two ways in which lxml's recovery from an error would silently change a URL.

    It closes the entry in which a file is cut off. And it drops a bare "&", and every "&amp;" after any
    earlier error, but no numeric reference.
    """
    entry_end = _ENTRY_TAGS[root].encode() + b">"
    last_entry = markup.rfind(entry_end)
    if markup.rfind(root + b">") < last_entry:
        markup = markup[: last_entry + len(entry_end)]
    return _FRAGILE.sub(lambda found: _NUMERIC.get(found[0], found[0]), markup)


def _xml_entries(markup: bytes, entry_tag: str, url: str) -> Iterator[_Entry]:
    """Their elements are dropped as they are read."""
    from lxml import etree

    tags = [f"{{*}}{entry_tag}", "{*}link"]
    events = etree.iterparse(
        io.BytesIO(markup), tag=tags, recover=True, resolve_entities=False, remove_comments=True
    )
    unread = markup.count(f"</{entry_tag}>".encode())
    try:
        for _, element in events:
            parent = element.getparent()
            if _name(element) == entry_tag:
                address = _resolve_at(url, _address_of(element))
                yield _Entry(address, entry_tag == "sitemap", _lastmod_of(element))
                element.clear()
                unread -= 1
                previous = element.getprevious()
                if parent is not None and previous is not None and previous.tag == element.tag:
                    parent.remove(previous)
            elif element.get("rel") == "next" and parent is not None and _name(parent) != entry_tag:
                yield _Entry(_resolve_at(url, element), is_listing=True)  # a paged feed, RFC 5005
    except etree.XMLSyntaxError as error:
        raise ParseError(f"the sitemap or feed is not readable XML (line {error.lineno})") from error
    if unread > 0 and events.error_log:  # recovery gave up part of the way through
        raise ParseError(f"the sitemap or feed is not readable XML (line {events.error_log[0].line})")


def _name(element: "_Element") -> str:
    return str(element.tag).rpartition("}")[2]


def _address_of(entry: "_Element") -> "_Element | None":
    """The child that holds an entry's page. Only its own namespace counts: `image:loc` is no page."""
    namespace = entry.tag[: entry.tag.find("}") + 1]
    for child in entry.iterchildren(namespace + "loc", namespace + "link"):
        if child.get("rel", "alternate") == "alternate" and _href(child):
            return child
    guid = entry.find("guid")
    if guid is not None and guid.get("isPermaLink", "").lower() != "false" and _URL_LINE.match(_href(guid)):
        return guid
    return None


def _lastmod_of(entry: "_Element") -> int | None:
    """A sitemap's `lastmod`, or Atom's `updated`, which RSS feeds borrow."""
    dated = next(entry.iterchildren("{*}lastmod", "{*}updated"), None)
    return None if dated is None else latest_time((dated.text or "").strip())


def _href(element: "_Element") -> str:
    return (element.get("href") or element.text or "").strip()


def _resolve_at(url: str, element: "_Element | None") -> str | None:
    if element is None:
        return None
    # With no file name given to lxml, `base` is what xml:base attributes say, or nothing.
    base = resolve(url, element.base) if element.get("href") and element.base else url
    return resolve(base or url, _href(element))
