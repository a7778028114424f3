"""Bytes in, values out: URLs, HTML, plain text, PDF, sitemaps and feeds. Nothing here touches a socket.

The crawler reads pages with `LinkFinder`, which pays for links only; the indexer with `extract`.
docs/standards.md gives the rules and limits.
"""

from parser.content import Content, Heading, Link
from parser.directives import ROBOTS_TOKEN, Directives, robots_directives
from parser.dom import reads_as_utf8
from parser.errors import ParseError
from parser.extraction import extract
from parser.formats import Format, format_of
from parser.hosts import host_of, hostname_of, registered_domain
from parser.links import LinkFinder, Outlinks
from parser.listings import Listing, read_listing
from parser.login import is_login_page, is_login_url
from parser.urls import normalize, resolve

__all__ = [
    "ROBOTS_TOKEN",
    "Content",
    "Directives",
    "Format",
    "Heading",
    "Link",
    "LinkFinder",
    "Listing",
    "Outlinks",
    "ParseError",
    "extract",
    "format_of",
    "host_of",
    "hostname_of",
    "is_login_page",
    "is_login_url",
    "normalize",
    "read_listing",
    "reads_as_utf8",
    "registered_domain",
    "resolve",
    "robots_directives",
]
