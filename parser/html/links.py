"""Link extraction for the crawler, and JavaScript shell detection."""

import re
from collections.abc import Container
from dataclasses import replace
from itertools import filterfalse
from typing import NamedTuple

from parser.html.directives import read_refresh, robots_directives
from parser.html.dom import Dom
from parser.html.link_scan import LinkScanner, PageOpening
from parser.urls.fragments import address_of
from parser.urls.href_cache import HrefCache, HrefResolver
from parser.urls.normalize import base_url, resolve
from parser.urls.session_tokens import may_have_session, without_session

MAX_SHELL_LINKS = 10  # a skip link and a footer; any page with more is spared the test
_MAX_SHELL_WORDS = 40
MOUNT_IDS = ("root", "app", "__next", "__nuxt", "___gatsby", "svelte")
_MOUNT_POINTS = f":is(#{', #'.join(MOUNT_IDS)}, app-root, [ng-view]):empty"
_PLACEHOLDER = re.compile(
    r"\W*(?:(?:loading|please wait)\W*)*$|.*(?:enable|requires?) javascript", re.I | re.S
)
# RFC 8288 3: <target>; name=value; name="a value", <target>; ...
_LINK_VALUE = re.compile(r'<([^<>]*)>((?:[^",<]++|"[^"]*+")*+)')
_LINK_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*("[^"]*"|[^;\s]*)')


class Outlinks(NamedTuple):
    urls: list[str]  # normalised and distinct: the head's, then the body's in document order
    feeds: list[str]
    refresh: str | None  # where the page at once sends its reader; it is then only a stub
    noindex: bool
    shell: bool  # nothing to read until scripts have run
    has_password_field: bool


class Markup(NamedTuple):
    """An HTML page at a normalised URL, with its Refresh and Link headers."""

    body: bytes
    content_type: str
    url: str
    refresh: str = ""
    link: str = ""
    rendered: bool = False  # only where scripts have run does a bare route, such as `#/guide`, lead elsewhere


class PageHrefs(NamedTuple):
    """What a page says, whatever pages came before it. So another process can read it."""

    hrefs: list[str]
    base: str
    encoding: str
    outlinks: Outlinks  # but for their `urls`


def read_hrefs(page: Markup, opening: PageOpening | None = None) -> PageHrefs:
    body, content_type, url, refresh, link, rendered = page
    dom = opening.dom if opening else Dom(body, content_type)
    if refresh or link:
        _add_headers(dom, url, refresh, link)
    base, encoding = base_url(url, dom.base, dom.encoding), dom.encoding
    rules = robots_directives(dom.robots)
    hrefs = opening.hrefs if opening else dom.followed_hrefs(jumps=rendered or base != url)
    related, target = dom.related, forwarded_to(dom, url, base)
    if dom.refresh and dom.refresh.href and not dom.refresh.immediate:
        related = [*related, dom.refresh.href]
    password = dom.has("input[type=password i]")
    shell = len(hrefs) <= MAX_SHELL_LINKS and not rendered and target is None and is_shell(dom)
    if rules.nofollow:
        return PageHrefs([], base, encoding, Outlinks([], [], target, rules.noindex, shell, password))
    feeds = _distinct([resolve(base, href, encoding) or "" for href in dom.feeds]) if dom.feeds else []
    return PageHrefs(
        related + hrefs, base, encoding, Outlinks([], feeds, target, rules.noindex, shell, password)
    )


def read_distinct_hrefs(page: Markup) -> PageHrefs:
    """There is less of them to send to another process."""
    read = read_hrefs(page)
    return read._replace(hrefs=list(dict.fromkeys(read.hrefs)))


class LinkFinder:
    """Finds the links of HTML pages.

    Neighbouring pages share most of their links. With `remember`, an href that this finder has already
    resolved from the same directory (or origin, where only that matters) is left out from then on, so the
    caller must keep every URL it is given, or call `forget`.
    """

    def __init__(self, remember: bool = True, reported: Container[str] | None = None) -> None:
        """URLs that are `reported` may be left out too, which lets a scan spare most of a page's tree."""
        self._remember = remember
        self._memory = HrefCache()
        self._scanner = None if reported is None else LinkScanner(self._memory, reported, MAX_SHELL_LINKS)

    def forget(self) -> None:
        self._memory.forget()

    def find(self, page: Markup, read: PageHrefs | None = None) -> Outlinks:
        """`read` spares the parse."""
        opening = None
        if self._scanner and not (read or page.rendered):
            opening = self._scanner.opening(page.body, page.content_type, page.url)
        hrefs, base, encoding, outlinks = read or read_hrefs(page, opening)
        urls = self._resolve_new(hrefs, page.url, base, encoding)
        if may_have_session(urls):
            urls = without_session(urls, read_hrefs(page).hrefs if opening else hrefs, page.url)
        return Outlinks(urls, *outlinks[1:])

    def _resolve_new(self, hrefs: list[str], url: str, base: str, encoding: str) -> list[str]:
        known = HrefResolver(self._memory if self._remember else HrefCache(), base, encoding)
        near, far, urls = known.near, known.far, []
        for href in filterfalse(far.__contains__, filterfalse(near.__contains__, hrefs)):
            address = address_of(href) if "#" in href else href
            if address not in near and address not in far and (address or base != url):
                urls.append(known.learn(address, href))
        return _distinct(urls)


def _add_headers(dom: Dom, url: str, refresh: str, link: str) -> None:
    """Their addresses ignore the page's `<base>`, and the header's refresh beats the page's."""
    if (found := read_refresh(refresh)) and found.href:
        dom.refresh = replace(found, href=resolve(url, found.href, clean=False) or "")
    for href, text in _LINK_VALUE.findall(link):
        parameters = {name.lower(): value.strip('"') for name, value in _LINK_PARAMETER.findall(text)}
        dom.add_relation(resolve(url, href) or "", parameters.get("rel", ""), parameters.get("type", ""))


def forwarded_to(dom: Dom, url: str, base: str) -> str | None:
    """The other address to which a stub at once sends its reader."""
    if not (dom.refresh and dom.refresh.href and dom.refresh.immediate):
        return None
    target = resolve(base, dom.refresh.href, dom.encoding)
    return target if target != url else None


def _distinct(urls: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, urls)))


def needs_scripts(body: bytes, content_type: str) -> bool:
    return is_unfinished(Dom(body, content_type))


def is_unfinished(dom: Dom) -> bool:
    """Whether scripts are to fill in the page, however much of a frame stands around their place.

    Like `is_shell` it changes the tree, so it is the last thing to ask.
    """
    return (dom.has("script") and dom.has(f"{_MOUNT_POINTS}, main:empty")) or is_shell(dom)


def is_shell(dom: Dom) -> bool:
    if not dom.has("script:not([type*=json i])") or dom.has("frameset"):
        return False
    if len(dom.followed_hrefs()) > MAX_SHELL_LINKS or dom.has_plain_block(_MAX_SHELL_WORDS + 1):
        return False
    mounts, shows_media = (
        dom.has(_MOUNT_POINTS),
        dom.has("body > :not(noscript) img, body > img, video, iframe"),
    )
    text = dom.text_without("nav")
    if len(text.split(maxsplit=_MAX_SHELL_WORDS)) > _MAX_SHELL_WORDS:
        return False
    return mounts or (not shows_media and _PLACEHOLDER.match(text) is not None)
