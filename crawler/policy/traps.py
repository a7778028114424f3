"""Trap detection by page content. Traps that show in a URL alone are rules in `scope.py`.

URLs that differ only in their numbers and query values form a series. A calendar, an unknown session id and a
real pagination all look alike as URLs, but only the real one goes on saying something new. A series ends
after a run of pages that do not, and only the links that would prolong it are cut.
"""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from crawler.policy.scope import RejectReason

_VARIABLE = re.compile(r"=[^&]+|\d+")
_DIGITS = re.compile(r"\d+")
_DATED = re.compile(
    r"[?&][\w\[\]%-]*?(?:year|month|week|day|date|jahr|monat)[\w\]%]*=[^&]*\d|[?&](?:y|yr|ym|ymd|cal)=-?\d"
    r"|(?<!\d)(?:19|20)\d\d(?:[-/_.](?:[01]?\d(?!\d)|w\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"|[01]\d[0-3]\d(?!\d))|(?:calendar|kalender|diary|agenda|/year/)(?!.*page)\D*\d",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<!\d)(?:199|20\d)\d(?=(?:\d\d){0,2}(?!\d))")

# Runs of pages that end a series. Real series can differ in their numbers alone, like tables of results, so
# the run must be long where such a series is plausible.
_SAME_TEXT_RUN = 100
_UNLIKELY_DATE_RUN = 100  # before 1990, or in years to come
_PAST_DATE_RUN = 2500
_UNDATED_RUN = 10_000

_UNWATCHED_PAGES = 30  # reading a page's text doubles its cost, so a series that says new things is sampled
_MAX_REMEMBERED = 20_000


@dataclass(slots=True)
class _Series:
    dated: bool
    unwatched: int = _UNWATCHED_PAGES
    texts: set[int] = field(default_factory=set)  # hashes of pages' text, with its numbers and without
    same_run: int = 0
    barren_run: int = 0


def _shape(url: str) -> str:
    path_at = url.index("/", 8)
    return url[:path_at] + _VARIABLE.sub("", url[path_at:])


def _is_dated(url: str) -> bool:
    return _DATED.search(url, url.index("/", 8)) is not None


def _is_past(url: str, now: float) -> bool:
    return any(int(year) <= time.gmtime(now).tm_year for year in _YEAR.findall(url, url.index("/", 8)))


class TrapDetector:
    def __init__(self) -> None:
        self._series: dict[str, _Series] = {}
        self._nests: dict[bytes, list[str]] = {}  # by digest, the folders that served that very body

    def cuts(
        self, url: str, digest: bytes, links: list[str], read_text: Callable[[], str], now: float
    ) -> dict[str, RejectReason]:
        """Take note of a page, and return those of its new `links` that lead further into a trap."""
        if len(self._series) + len(self._nests) > _MAX_REMEMBERED:
            self._nests.clear()
            self._series = {shape: series for shape, series in self._series.items() if series.barren_run}
        if links and (folder := self._nested_folder(url, digest)):
            return {link: RejectReason.REPEATING for link in links if link.startswith(folder)}
        shape = _shape(url)
        if len(shape) == len(url):
            return {}
        series = self._series.get(shape) or self._series.setdefault(shape, _Series(_is_dated(url)))
        if series.unwatched:
            series.unwatched -= 1
            return {}
        onward = [link for link in links if _shape(link) == shape or (series.dated and _is_dated(link))]
        self._watch(series, read_text(), leads_elsewhere=len(onward) < len(links))
        if series.dated and series.barren_run > (
            _PAST_DATE_RUN if _is_past(url, now) else _UNLIKELY_DATE_RUN
        ):
            return dict.fromkeys(onward, RejectReason.CALENDAR)
        if series.same_run > _SAME_TEXT_RUN or series.barren_run > _UNDATED_RUN:
            return dict.fromkeys(onward, RejectReason.SERIES)
        return {}

    def _nested_folder(self, url: str, digest: bytes) -> str:
        """The page's folder, if two folders above it served the same bytes: relative links on a catch-all."""
        folder = url.partition("?")[0].rpartition("/")[0] + "/"
        folders = self._nests.setdefault(digest, [])
        if sum(folder != above and folder.startswith(above) for above in folders) >= 2:
            return folder
        if folder not in folders and len(folders) < 1000:
            folders.append(folder)
        return ""

    @staticmethod
    def _watch(series: _Series, text: str, leads_elsewhere: bool) -> None:
        exact, wording = hash((text,)), hash(frozenset(_DIGITS.sub(" ", text).split()))
        series.same_run = series.same_run + 1 if exact in series.texts and not leads_elsewhere else 0
        if wording in series.texts and (series.dated or not leads_elsewhere):
            series.barren_run += 1
        else:
            series.barren_run = 0
            series.unwatched = 0 if series.dated else _UNWATCHED_PAGES
        if len(series.texts) > _MAX_REMEMBERED:
            series.texts = {wording}
        series.texts |= {exact, wording}
