"""Parsers of URLs, pages, documents, sitemaps and feeds. Nothing here touches a socket.

The crawler reads pages with `LinkFinder`, which pays for links only; the indexer with `extract`.
docs/standards.md gives the rules and limits.
"""

from typing import TYPE_CHECKING

from parser.lazy import lazy_exports

if TYPE_CHECKING:
    from parser.content import (
        DEFINITION,
        TEXT_ONLY,
        BlockKind,
        BlockRange,
        Content,
        ExtractOptions,
        Heading,
        Link,
    )
    from parser.errors import ParseError
    from parser.extractors.registry import extract
    from parser.html.directives import ROBOTS_TOKEN, Directives, robots_directives
    from parser.html.dom import LoginForm, find_login_form, reads_as_utf8
    from parser.html.dom.selectors import Elements, SelectedElement, SelectorTree
    from parser.html.links import LinkFinder, Markup, Outlinks, PageHrefs, needs_scripts, read_distinct_hrefs
    from parser.html.login import is_login_page, is_login_url
    from parser.html.scripts import has_few_links, script_outline, script_use
    from parser.restrictions import UNRESTRICTED, Restrictions
    from parser.sections import Block, Section, sections_of
    from parser.signature import text_signature
    from parser.site_template import site_lines
    from parser.sitemaps import Sitemap, read_sitemap
    from parser.sniffing import TEXT_KINDS, MediaKind, media_kind_of
    from parser.urls.fragments import document_of, section_link
    from parser.urls.hosts import host_of, hostname_of, origin_of, port_of, registered_domain, without_www
    from parser.urls.normalize import normalize, resolve
else:
    __getattr__ = lazy_exports(
        __name__,
        "errors urls.fragments urls.hosts urls.normalize restrictions content sections signature "
        "site_template sniffing "
        "html.directives html.dom html.links html.login html.scripts "
        "extractors.registry html.dom.selectors sitemaps",
    )

__all__ = [
    "DEFINITION",
    "ROBOTS_TOKEN",
    "TEXT_KINDS",
    "TEXT_ONLY",
    "UNRESTRICTED",
    "Block",
    "BlockKind",
    "BlockRange",
    "Content",
    "Directives",
    "Elements",
    "ExtractOptions",
    "Heading",
    "Link",
    "LinkFinder",
    "LoginForm",
    "Markup",
    "MediaKind",
    "Outlinks",
    "PageHrefs",
    "ParseError",
    "Restrictions",
    "Section",
    "SelectedElement",
    "SelectorTree",
    "Sitemap",
    "document_of",
    "extract",
    "find_login_form",
    "has_few_links",
    "host_of",
    "hostname_of",
    "is_login_page",
    "is_login_url",
    "media_kind_of",
    "needs_scripts",
    "normalize",
    "origin_of",
    "port_of",
    "read_distinct_hrefs",
    "read_sitemap",
    "reads_as_utf8",
    "registered_domain",
    "resolve",
    "robots_directives",
    "script_outline",
    "script_use",
    "section_link",
    "sections_of",
    "site_lines",
    "text_signature",
    "without_www",
]
