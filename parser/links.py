"""The crawler's view of a page: where it leads, and whether to keep it."""

import re
from itertools import filterfalse
from typing import NamedTuple

from parser.directives import robots_directives
from parser.dom import Dom
from parser.urls import base_url, depends_on_page, directory_of, resolve

# About 10 MB at worst, and more distinct hrefs than the Java API reference has in a thousand pages.
MAX_REMEMBERED_CHARS = 10_000_000
_ENTRY_CHARS = 100  # what a string and its slot in a set cost besides the characters

_MAX_SHELL_LINKS = 10  # a skip link and a footer; any page with more is spared the test
_MAX_SHELL_WORDS = 40
_MOUNT_POINTS = ":is(#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root, [ng-view]):empty"
_PLACEHOLDER = re.compile(
    r"\W*(?:(?:loading|please wait)\W*)*$|.*(?:enable|requires?) javascript", re.I | re.S
)


class Outlinks(NamedTuple):
    urls: list[str]  # normalised and distinct: the head's, then the body's in document order
    feeds: list[str]
    refresh: str | None  # where the page at once sends its reader; it is then only a stub
    noindex: bool
    nofollow: bool
    shell: bool  # nothing to read until scripts have run


class LinkFinder:
    """Finds the links of HTML pages.

    Neighbouring pages share most of their links. With `remember`, an href that this finder has already
    resolved from the same directory (or origin, where only that matters) is left out from then on, so the
    caller must keep every URL it is given, or call `forget`.
    """

    def __init__(self, remember: bool = True) -> None:
        self._remember = remember
        self._yielded: dict[tuple[str, str], set[str]] = {}
        self._chars = 0

    def forget(self) -> None:
        self._yielded.clear()
        self._chars = 0

    def find(self, body: bytes, content_type: str, url: str) -> Outlinks:
        """The links of the HTML page at the normalised `url`."""
        dom = Dom(body, content_type)
        base, encoding = base_url(url, dom.base, dom.encoding), dom.encoding
        rules = robots_directives(dom.robots)
        hrefs = dom.followed_hrefs()
        related, refresh = dom.related, forwarded_to(dom, url, base)
        if dom.refresh and dom.refresh.href and not dom.refresh.immediate:
            related = [*related, dom.refresh.href]
        shell = len(hrefs) <= _MAX_SHELL_LINKS and refresh is None and _is_shell(dom)
        if rules.nofollow:
            return Outlinks([], [], refresh, rules.noindex, True, shell)
        urls = self._resolve_new(related + hrefs, url, base, encoding)
        feeds = _resolve_all(dom.feeds, base, encoding) if dom.feeds else []
        return Outlinks(urls, feeds, refresh, rules.noindex, False, shell)

    def _resolve_new(self, hrefs: list[str], url: str, base: str, encoding: str) -> list[str]:
        distinct = {href.partition("#")[0]: href for href in hrefs}
        if base == url:
            distinct.pop("", None)  # jumps within the page
        if not self._remember:
            return _resolve_all(list(distinct.values()), base, encoding)
        if self._chars > MAX_REMEMBERED_CHARS:
            self.forget()
        directory = directory_of(base)
        near = self._yielded_from(directory, encoding)
        far = self._yielded_from("/".join(directory.split("/", 3)[:3]), encoding)
        new = list(filterfalse(far.__contains__, filterfalse(near.__contains__, distinct)))
        for href in new:
            if href.startswith(("/", "http://", "https://")):
                far.add(href)
            elif not depends_on_page(href):
                near.add(href)
        self._chars += sum(map(len, new)) + _ENTRY_CHARS * len(new)
        return _resolve_all([distinct[href] for href in new], base, encoding)

    def _yielded_from(self, prefix: str, encoding: str) -> set[str]:
        hrefs = self._yielded.get((prefix, encoding))
        if hrefs is None:
            hrefs = self._yielded[prefix, encoding] = set()
            self._chars += len(prefix) + 4 * _ENTRY_CHARS
        return hrefs


def forwarded_to(dom: Dom, url: str, base: str) -> str | None:
    """The other address to which a stub at once sends its reader."""
    if not (dom.refresh and dom.refresh.href and dom.refresh.immediate):
        return None
    target = resolve(base, dom.refresh.href, dom.encoding)
    return target if target != url else None


def _resolve_all(hrefs: list[str], base: str, encoding: str) -> list[str]:
    return list({url: None for href in hrefs if (url := resolve(base, href, encoding))})


def _is_shell(dom: Dom) -> bool:
    if not dom.has("script:not([type*=json i])") or dom.has("frameset"):
        return False
    mounts, shows_media = (
        dom.has(_MOUNT_POINTS),
        dom.has("body > :not(noscript) img, body > img, video, iframe"),
    )
    text = dom.text_without("nav")
    if len(text.split(maxsplit=_MAX_SHELL_WORDS)) > _MAX_SHELL_WORDS:
        return False
    return mounts or (not shows_media and _PLACEHOLDER.match(text) is not None)
