"""Crawl scope: a chain of named rules, of which the first to reject a URL decides."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from itertools import accumulate
from typing import Protocol
from urllib.parse import quote

from checkpoint import UrlKind
from crawler.settings import CrawlRules
from parser import document_of, host_of, registered_domain, without_www

MAX_URL_CHARS = 8000  # RFC 9110 4.1 asks servers to take this much; few take more
MAX_CHAIN_DEPTH = 50_000  # the last resort against an endless chain of new text

_ANY_PATH = frozenset({"/"})
_MAX_RECENT_ROOTS = 2000

domain_of = lru_cache(maxsize=100_000)(registered_domain)


class RejectReason(StrEnum):
    """The rules that keep a link out."""

    SCOPE = "scope"
    EXCLUDE = "exclude"
    INCLUDE = "include"
    DEPTH = "depth"
    TOO_LONG = "too-long"
    FOLLOW = "follow"  # the user's hook, which is asked after all of the rules
    # Only in logs of format 1.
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
    RejectReason.FOLLOW: "the hook follow() said no",
    RejectReason.TOO_LONG: (
        f"trap: over {MAX_URL_CHARS:,} characters, or {MAX_CHAIN_DEPTH:,} links from a seed"
    ),
    RejectReason.REPEATING: "trap: a path or query that repeats itself",
    RejectReason.CALENDAR: "trap: a calendar whose pages say nothing new",
    RejectReason.SERIES: "trap: a series of pages that say nothing new",
}

#: What these cut may belong to the crawl after all, once its seeds or settings change.
REVOCABLE = frozenset({RejectReason.SCOPE, RejectReason.EXCLUDE, RejectReason.INCLUDE, RejectReason.DEPTH})


def glob_matcher(globs: Iterable[str]) -> re.Pattern[str] | None:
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
    parent, _, name = ("/" + document_of(url).partition("?")[0].split("/", 3)[3]).rpartition("/")
    return f"{parent}/" if not name or ("." in name and not name[-1].isdigit()) else f"{parent}/{name}/"


def link_depth(depth: int, redirected: bool, kind: int) -> int:
    """A redirect is no step further from the seed. Nor is a sitemap or a feed, though its entries are."""
    return depth if redirected or kind == UrlKind.LISTING else depth + 1


class ScopeRule(Protocol):
    def __call__(self, url: str, depth: int, is_sitemap: bool, /) -> RejectReason | None:
        """Why a URL is left out, or None to ask the next rule. `is_sitemap` holds for feeds too."""


def _too_long(url: str, depth: int, _: bool) -> RejectReason | None:
    return RejectReason.TOO_LONG if len(url) > MAX_URL_CHARS or depth > MAX_CHAIN_DEPTH else None


def _scope_rules(rules: CrawlRules) -> Iterator[ScopeRule]:
    """Seeds, sitemaps and feeds are the way to the wanted pages, so they need not match `--include`."""
    yield _too_long
    if exclude := glob_matcher(rules.exclude):
        yield lambda url, *_: RejectReason.EXCLUDE if exclude.fullmatch(url) else None
    if include := glob_matcher(rules.include):
        yield (
            lambda url, depth, is_sitemap: (
                RejectReason.INCLUDE if depth and not is_sitemap and not include.fullmatch(url) else None
            )
        )
    if (max_depth := rules.max_depth) is not None:
        yield lambda _, depth, __: RejectReason.DEPTH if depth > max_depth else None


@dataclass(frozen=True)
class Scope:
    """The union of all seeds' scopes, narrowed by rules."""

    mode: str
    rules: tuple[ScopeRule, ...]
    # Path prefixes by host or domain. New ones are kept apart, so that adding one does not copy a million.
    _roots: Mapping[str, frozenset[str]] = field(default_factory=dict)
    _recent_roots: Mapping[str, frozenset[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, rules: CrawlRules, seeds: Iterable[str] = ()) -> "Scope":
        return cls(rules.scope, tuple(_scope_rules(rules))).extended(seeds)

    def extended(self, seeds: Iterable[str]) -> "Scope":
        added: defaultdict[str, set[str]] = defaultdict(set)
        recent = dict(self._recent_roots)
        for seed in () if self.mode == "web" else seeds:
            if self.mode == "path":
                added[self._root(seed)].add(folder_of(seed))
            else:
                recent[self._root(seed)] = _ANY_PATH
        recent |= {root: frozenset(paths.union(self._paths(root) or ())) for root, paths in added.items()}
        if len(recent) > _MAX_RECENT_ROOTS:
            return replace(self, _roots={**self._roots, **recent}, _recent_roots={})
        return replace(self, _recent_roots=recent)

    def covers(self, url: str, any_path: bool = False) -> bool:
        if self.mode == "web":
            return True
        prefixes = self._paths(self._root(url))
        if prefixes is None or self.mode != "path" or any_path:
            return prefixes is not None
        path = document_of(url).partition("?")[0]
        folders = accumulate((f"{name}/" for name in path.split("/")[3:]), initial="/")
        return not prefixes.isdisjoint(folders)

    def reject_reason(self, url: str, depth: int, is_sitemap: bool = False) -> RejectReason | None:
        if not self.covers(url, is_sitemap):
            return RejectReason.SCOPE
        for rule in self.rules:
            if reason := rule(url, depth, is_sitemap):
                return reason
        return None

    def roots(self) -> Iterator[tuple[str, str]]:
        """Each host or domain, with each of its path prefixes."""
        for root, prefixes in {**self._roots, **self._recent_roots}.items():
            yield from ((root, prefix) for prefix in prefixes)

    def _paths(self, root: str) -> frozenset[str] | None:
        return self._recent_roots.get(root) or self._roots.get(root)

    def _root(self, url: str) -> str:
        return domain_of(host_of(url)) if self.mode == "domain" else without_www(host_of(url))
