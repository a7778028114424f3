"""Which URLs belong to the crawl: a few named rules, the first that objects deciding."""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from itertools import accumulate
from urllib.parse import quote

from crawler.settings import CrawlRules
from parser import host_of, registered_domain

MAX_URL_CHARS = 8000  # RFC 9110 4.1 asks servers to take this much; few take more
MAX_CHAIN_DEPTH = 50_000  # the last resort against a trap that no other rule sees
_MAX_SEGMENTS = 50
_MAX_REPEATS = 3  # of path segments or query fields; documentation trees reach two

_ANY_PATH = {"/"}

domain_of = lru_cache(maxsize=100_000)(registered_domain)


class RejectReason(StrEnum):
    """The rules that keep a link out."""

    SCOPE = "scope"
    EXCLUDE = "exclude"
    INCLUDE = "include"
    DEPTH = "depth"
    TOO_LONG = "too-long"
    REPEATING = "repeating-path"
    CALENDAR = "calendar"
    SERIES = "endless-series"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    RejectReason.SCOPE: "outside --scope",
    RejectReason.EXCLUDE: "matched by --exclude",
    RejectReason.INCLUDE: "not matched by --include",
    RejectReason.DEPTH: "deeper than --max-depth",
    RejectReason.TOO_LONG: (
        f"trap: over {MAX_URL_CHARS:,} characters, or {MAX_CHAIN_DEPTH:,} links from a seed"
    ),
    RejectReason.REPEATING: "trap: a path or query that repeats itself",
    RejectReason.CALENDAR: "trap: a calendar whose pages say nothing new",
    RejectReason.SERIES: "trap: a series of pages that say nothing new",
}

#: What these cut may belong to the crawl after all, once its seeds or settings change.
REVOCABLE = frozenset({RejectReason.SCOPE, RejectReason.EXCLUDE, RejectReason.INCLUDE, RejectReason.DEPTH})


def _matcher(globs: Iterable[str]) -> re.Pattern[str] | None:
    """A glob may be written for the whole URL, from the host on, or from the path on. Only `*` is special."""
    patterns = []
    for glob in globs:
        # Between stars the first match is enough, and an atomic group keeps matching linear.
        first, *rest = (re.escape(quote(part, "!#$%&'()+,/:;=?@[]|")) for part in glob.split("*"))
        middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
        ending = f".*{rest[-1]}" if rest else ".*" if glob.endswith("/") else "(?:[/?].*)?"
        patterns.append(first + middle + ending)
    return re.compile(f"(?:https?://(?:[^/]++/?)?)?(?:{'|'.join(patterns)})") if patterns else None


def folder_of(url: str) -> str:
    """The prefix that `--scope path` takes from a seed: /docs/ for /docs, /docs/ and /docs/index.html."""
    parent, _, name = ("/" + url.partition("?")[0].split("/", 3)[3]).rpartition("/")
    return f"{parent}/" if not name or ("." in name and not name[-1].isdigit()) else f"{parent}/{name}/"


def _repeats_itself(url: str) -> bool:
    path, _, query = url.partition("?")
    segments, fields = path.split("/")[3:], query.split("&")
    names = [segment for segment in segments if segment and not segment.isdigit()]
    repeats = max(len(names) - len(set(names)), len(fields) - len(set(fields)))
    return repeats > _MAX_REPEATS or len(segments) > _MAX_SEGMENTS


class Scope:
    """The union of the scopes of all seeds."""

    def __init__(self, rules: CrawlRules, seeds: Iterable[str] = ()) -> None:
        self._mode = rules.scope
        self._max_depth = rules.max_depth
        self._include, self._exclude = _matcher(rules.include), _matcher(rules.exclude)
        self._roots: dict[str, set[str]] = {}  # path prefixes by host, or by domain
        for seed in seeds:
            self.add(seed)

    def add(self, seed: str) -> None:
        if self._mode == "web":
            return
        if self._mode == "path":
            self._roots.setdefault(self._root(seed), set()).add(folder_of(seed))
        else:
            self._roots[self._root(seed)] = _ANY_PATH

    def covers(self, url: str, *, any_path: bool = False) -> bool:
        if self._mode == "web":
            return True
        prefixes = self._roots.get(self._root(url))
        if prefixes is None or self._mode != "path" or any_path:
            return prefixes is not None
        folders = accumulate((f"{name}/" for name in url.partition("?")[0].split("/")[3:]), initial="/")
        return not prefixes.isdisjoint(folders)

    def reject_reason(self, url: str, depth: int, listing: bool = False) -> RejectReason | None:
        """The rule that keeps a URL out, if one does.

        Seeds, sitemaps and feeds are the way to the wanted pages, so they need not match `--include`.
        """
        if not self.covers(url, any_path=listing):
            return RejectReason.SCOPE
        if len(url) > MAX_URL_CHARS or depth > MAX_CHAIN_DEPTH:
            return RejectReason.TOO_LONG
        if self._exclude and self._exclude.fullmatch(url):
            return RejectReason.EXCLUDE
        if depth and self._include and not listing and not self._include.fullmatch(url):
            return RejectReason.INCLUDE
        if depth and (url.count("/") > _MAX_REPEATS + 3 or "&" in url) and _repeats_itself(url):
            return RejectReason.REPEATING
        if self._max_depth is not None and depth > self._max_depth:
            return RejectReason.DEPTH
        return None

    def _root(self, url: str) -> str:
        return domain_of(host_of(url)) if self._mode == "domain" else host_of(url)
