"""The link scan: it proves that the rest of a page tells nothing new, so that only its opening needs a tree.

The scan decides no link and no directive. It takes every `<` for the start of a tag, so it sees all that the
parser would and more, and whatever it cannot read plainly stays in the opening.
"""

import re
import secrets
from collections.abc import Container
from dataclasses import dataclass
from itertools import filterfalse, islice
from typing import NamedTuple

from parser.html.dom import Dom
from parser.sniffing import is_xml, media_type
from parser.urls.hosts import origin_of
from parser.urls.href_cache import HrefCache, HrefResolver
from parser.urls.normalize import resolve
from parser.urls.session_tokens import may_have_session

_SPACE = r"[ \t\r\n]++"
_ATTRIBUTE = r'[a-z-]++(?:="[^"<]*+"|=[\w-]++(?=[ >]))?+'
_UP_TO_HREF = rf"(?= href=)|(?:{_SPACE}(?!href\b){_ATTRIBUTE})*+"
# ASCII without quotes, and with no character reference but &amp;.
_CHARACTERS = r"[!$%(-;=?-~]"
_ADDRESS = rf"{_CHARACTERS}++(?:&(?=amp;|[A-Za-z0-9]++=){_CHARACTERS}++)*+"
_QUOTED_OR_NOT = rf"""(?<="){_ADDRESS}(?=["#])|(?<='){_ADDRESS}(?=['#])|(?<==){_ADDRESS}(?=[ >#])"""
_HREF = rf"""{_SPACE}href=["']?+({_QUOTED_OR_NOT})(?!#[/!&])"""  # such a fragment may be a route
_LEADS_NOWHERE = rf""">|{_SPACE}href=(?:["']?#|"")"""
_PLAIN_INPUT = rf'(?:{_SPACE}(?!type\b){_ATTRIBUTE})*+{_SPACE}type="(?!password)[a-z]++"'
# It gives a plain anchor's address, and "" for any other tag that may matter. The first look-ahead only saves
# time: it has the first two characters of each tag that follows it.
_TELLING = re.compile(
    r"<(?=[abefilmosABEFILMOS][\s/abcefimnrABCEFIMNR])"
    rf"(?:a(?=[\s/])(?>{_UP_TO_HREF})(?:{_HREF}|(?!{_LEADS_NOWHERE}))|A[\s/]|(?!script)(?i:script)"
    rf"|(?i:area|base|embed|frame|iframe|link|meta|object|input(?-i:(?!{_PLAIN_INPUT}))))",
    re.ASCII,
)
# This element is in the tree only if the opening ends outside any tag, comment or script. No page has one.
_END = f"end-{secrets.token_hex(4)}"

_MIN_BYTES = 20_000  # a smaller page's tree costs little more than a scan and its opening's
_FIRST_PAGES = 4  # of an origin, whose links are nearly all new
_SCAN_COST = 0.55  # as a share of the tree's
_MEMORY = 0.9  # the weight that a scan's gain keeps at each later scan
_RETRY_EVERY = 32  # pages, where scans do not pay
_MAX_ORIGINS = 20_000


@dataclass(slots=True)
class _Origin:
    encoding: str = "utf-8"  # of its last page, under which its hrefs are remembered
    pages: int = 0
    gain: float = 0.0  # of recent scans: the bytes that they spared, less their cost


class PageOpening(NamedTuple):
    dom: Dom
    hrefs: list[str]  # as `Dom.followed_hrefs` gives them without jumps
    size: int


class LinkScanner:
    def __init__(self, memory: HrefCache, reported: Container[str], few_links: int) -> None:
        """Links to `reported` URLs are not new. A page with scripts and `few_links` may be a shell."""
        self._memory, self._reported, self._few_links = memory, reported, few_links
        self._origins: dict[str, _Origin] = {}

    def opening(self, body: bytes, content_type: str, url: str) -> PageOpening | None:
        """A part of the page that has all its directives and new links. None: it must be read whole."""
        if len(body) < _MIN_BYTES:
            return None
        if (origin := self._origins.get(name := origin_of(url))) is None:
            if len(self._origins) >= _MAX_ORIGINS:
                self._origins.clear()
            origin = self._origins[name] = _Origin()
        origin.pages += 1
        if origin.pages <= _FIRST_PAGES or (origin.gain < 0 and origin.pages % _RETRY_EVERY):
            return None
        found = self._scan(body, content_type, url, origin)
        spared = len(body) - found.size if found else 0
        origin.gain = _MEMORY * max(origin.gain, 0) + spared - _SCAN_COST * len(body)
        return found

    def _scan(self, body: bytes, content_type: str, url: str, origin: _Origin) -> PageOpening | None:
        may_hide_ascii = b"\x1b" in body  # as in ISO-2022-JP
        if may_hide_ascii or is_xml(media_type(content_type)[0]):
            return None
        tags = _TELLING.findall(text := body.decode("latin-1"))
        if "&" in (joined := " ".join(tags)):
            tags = joined.replace("&amp;", "&").split(" ")
        needed = len(tags) - self._count_known(tags[::-1], url, origin.encoding)
        if has_scripts := "<script" in text:
            needed = max(needed, tags[:needed].count("") + self._few_links + 1)
        if needed >= len(tags):
            return None
        size = next(islice(_TELLING.finditer(text), needed, None)).start()
        dom = Dom(b"%b<%b>" % (body[:size], _END.encode()), content_type)
        assumed, origin.encoding = origin.encoding, dom.encoding
        if dom.encoding != assumed or not (dom.declares_encoding or body.isascii()):
            return None
        if not dom.has(_END) or dom.base is not None:
            return None
        hrefs = dom.followed_hrefs(jumps=False)
        if len(hrefs) <= self._few_links and (has_scripts or dom.has("script")):
            return None
        return PageOpening(dom, hrefs, size)

    def _count_known(self, tags: list[str], url: str, encoding: str) -> int:
        """How many of the first tags are anchors that lead to reported URLs, or nowhere."""
        known = HrefResolver(self._memory, url, encoding)
        for address in filterfalse(known.far.__contains__, filterfalse(known.near.__contains__, tags)):
            target = resolve(url, address) or ""
            if not address or (target and (target not in self._reported or may_have_session([target]))):
                return tags.index(address)
            known.remember(address, target)
        return len(tags)
