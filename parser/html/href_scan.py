"""A scan of a page's bytes that lists every href which the link finder could follow, or gives up.

It parses nothing and finds no link: it only lets the finder prove that a page has none that is new, at under
half the cost of a tree. So it may list too much, as from a comment, but never too little. No match holds
a second `<`, so every tag is looked at, and one that is not written in the plainest way ends the scan.
"""

import re

from parser.urls.href_cache import MAX_REMEMBERED_CHARS, HrefCache, HrefResolver
from parser.urls.normalize import resolve

# A scan pays where half of them succeed. Without credit, only every so many pages are tried.
_MAX_CREDIT, _TRY_EVERY = 32, 4
_ENTRY_CHARS = 90  # what a string and its slot in a set cost besides the characters

_SPACE = r"[ \t\r\n]++"
_VALUE = r'(?:="[^"<]*+")?+'
_END = r"[ \t\r\n]*+/?>"


def _attributes(but: str) -> str:
    return rf"(?:{_SPACE}(?!{but})[a-z][a-z0-9:_-]*+{_VALUE})*+"


def _without(words: str) -> str:
    """A quoted value that has none of these words, nor a character reference that could spell one."""
    return rf'"(?![^"<]*?(?i:{words}|&))[^"<]*+"'


_HREF = rf'{_attributes("href")}{_SPACE}href=("[^"#<]*+)(?="|#(?![/!]))'  # `#/` and `#!` start a route
_REL = rf"{_attributes('rel')}{_SPACE}rel="
_NAMES = "name|property|http-equiv"
_HARMLESS = (
    rf"a{_attributes('href')}{_END}",
    rf"link{_attributes('rel')}(?:{_SPACE}rel={_without('canonical|next|prev|alternate')}|{_END})",
    rf"meta{_attributes(_NAMES)}(?:{_SPACE}(?:{_NAMES})={_without('bot|refresh')}{_attributes(_NAMES)})?{_END}",
    rf'meta name="robots" content={_without("no|unavailable")}{_END}',
    rf"input{_attributes('type')}(?:{_SPACE}type={_without('password')}|{_END})",
)
# What `Dom` reads for the finder. A match without its group is a tag that needs the tree.
_find_tags = re.compile(
    (
        rf'<(?=[abefilmoABEFILMO])(?:(?:a|link(?={_REL}"(?:canonical|next|prev)")){_HREF}'
        rf"|(?=(?i:a|area|base|embed|i?frame|input|link|meta|object)[\s/])(?!{'|'.join(_HARMLESS)}))"
    ).encode()
).findall
_has_script = re.compile(rb"<script", re.IGNORECASE).search


def scan_hrefs(body: bytes) -> set[str] | None:
    """Without their fragments. None if the page may also redirect, forbid, embed or ask for a password."""
    found = set(_find_tags(body))
    joined = b"".join(found)
    if b'"mailto:' in joined:  # which is often disguised by character references
        joined = b"".join([href for href in found if not href.startswith(b'"mailto:')])
    if b"" in found or not joined.isascii() or joined.count(b"&") != joined.count(b"&amp;"):
        return None
    return set(filter(None, joined.decode().replace("&amp;", "&").split('"')))


class HrefScanner:
    """Tells which pages need no tree, by what a finder has reported. It shares the finder's memory."""

    def __init__(self, memory: HrefCache, max_shell_links: int) -> None:
        self._memory, self._max_shell_links = memory, max_shell_links
        self._reported: set[str] = set()
        self._reported_chars = 0
        self._encoding = "utf-8"  # of the last tree; an href in ASCII leads to the same URL in any
        self._credit = _MAX_CREDIT

    def note_reported(self, urls: list[str], encoding: str) -> None:
        if self._reported_chars > MAX_REMEMBERED_CHARS:
            self.forget()
        self._reported.update(urls)
        self._reported_chars += sum(map(len, urls)) + _ENTRY_CHARS * len(urls)
        self._encoding = encoding

    def forget(self) -> None:
        self._reported.clear()
        self._reported_chars = 0

    def finds_nothing_new(self, body: bytes, url: str) -> bool:
        if (self._credit > 0 or self._credit % _TRY_EVERY == 0) and self._knows_all(body, url):
            self._credit = min(max(self._credit, 0) + 1, _MAX_CREDIT)
            return True
        self._credit -= 1
        return False

    def _knows_all(self, body: bytes, url: str) -> bool:
        hrefs = scan_hrefs(body)
        if not hrefs or (len(hrefs) <= self._max_shell_links and _has_script(body)):
            return False
        known = HrefResolver(self._memory, url, self._encoding)
        for href in hrefs.difference(known.far).difference(known.near):
            if href != url:  # as in its canonical link
                if (target := resolve(url, href)) and target not in self._reported:
                    return False
                known.remember(href, target or "")
        return True
