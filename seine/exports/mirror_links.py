"""The files of a mirror, and the relative links between them."""

import posixpath
import re
from base64 import b64encode
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from checkpoint import MAX_REDIRECTS, Page
from parser import document_of, resolve
from parser.assets.svg import static_svg, svg_symbol
from seine.exports.archived import Archived
from seine.exports.file_names import FileNames

_MAX_INLINED_BYTES = 100_000
_MAX_SPRITE_BYTES = 5_000_000
_CACHED = 50_000
# After a route, it follows a second # or ?id=.
_ANCHOR = re.compile(r"#(?:[/!][^#]*?(?:#|\?id=))?([^/!].*)")
_HAS_KEPT_SCHEME = re.compile(
    r"(?:data|mailto|tel|sms|s?ftps?|ircs?|news|magnet|git|ssh|rsync|xmpp|matrix|geo|webcal):|about:blank",
    re.IGNORECASE,
).match


class MirrorFiles:
    """A URL that is both a page and an asset has one file."""

    def __init__(
        self, archived: Archived, suffixes: Iterable[tuple[str, str]], all_suffixes: tuple[str, ...]
    ) -> None:
        self._archived = archived
        self.names = FileNames(suffixes, all_suffixes)
        self.find = lru_cache(maxsize=_CACHED)(self._find)
        self.data_url = lru_cache(maxsize=100)(self._data_url)
        self.symbol = lru_cache(maxsize=500)(self._symbol)

    def close(self) -> None:
        self.names.close()

    def _find(self, url: str) -> tuple[str, str]:
        """Where a URL's redirects end, and that file's path if the mirror has it."""
        for _ in range(MAX_REDIRECTS + 1):
            if (path := self.names.path_of(url)) or not (target := self._archived.target_of(url)):
                break
            url = target
        return url, path

    def _asset(self, url: str, max_bytes: int) -> Page | None:
        place = self._archived.asset_at(url)
        return page if place and (page := place.page()) and len(page.body) <= max_bytes else None

    def _data_url(self, url: str, path: str) -> str:
        if not (asset := self._asset(url, _MAX_INLINED_BYTES)):
            return ""
        is_svg = path.endswith(".svg")
        body = static_svg(asset.body, str) if is_svg else asset.body
        return f"data:image/{'svg+xml' if is_svg else 'png'};base64,{b64encode(body).decode()}"

    def _symbol(self, url: str, name: str) -> str:
        symbol = svg_symbol(asset.body, name) if (asset := self._asset(url, _MAX_SPRITE_BYTES)) else ""
        return symbol if len(symbol) <= _MAX_INLINED_BYTES else ""


class LinksFrom(NamedTuple):
    """The `Relinker` of one file."""

    files: MirrorFiles
    path: str

    def href(self, base: str, href: str, encoding: str = "utf-8", inlined: bool = False) -> str:
        """With `inlined` a small image is given whole, as a browser takes no mask from a file on disk."""
        href = href.strip()
        if (href[:1] == "#" and href[1:2] not in ("/", "!")) or _HAS_KEPT_SCHEME(href):
            return href
        if (url := resolve(base, href, encoding)) is None:
            return "#"
        url, path = self.files.find(url)
        if not path and "#" in url:  # a route that is no page of its own, or a section of one
            path = self.files.find(url.partition("?id=")[0])[1] or self.files.find(document_of(url))[1]
        fragment = f"#{anchor[1]}" if (anchor := _ANCHOR.search(href)) else ""
        if not path:
            return url if "#" in url else url + fragment
        if inlined and (data := self.files.data_url(url, path)):
            return data + fragment
        return _relative(path, posixpath.dirname(self.path)) + fragment

    def symbol(self, base: str, href: str) -> str:
        address, _, name = href.partition("#")
        url = resolve(base, address)
        return self.files.symbol(self.files.find(url)[0], name) if url and name else ""


@lru_cache(maxsize=_CACHED)
def _relative(path: str, folder: str) -> str:
    return quote(posixpath.relpath(f"/{path}", f"/{folder}"))
