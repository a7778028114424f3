"""Soft 404 detection: when to ask a site for URLs that cannot exist, and which pages its answer condemns.

A site is probed once on any evidence, and again for a folder, a file type or an id only where a page's
headline says "not found". Nothing here is logged: a worker that takes over waits for new evidence.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from string import ascii_lowercase
from typing import NamedTuple

from checkpoint import Outcome, fingerprint
from crawler.http.response import Response
from crawler.policy.scope import Scope
from crawler.processing.headlines import headline_of, says_not_found
from crawler.processing.notices import Answer, Notice
from crawler.task import CrawlTask
from parser import origin_of

PROBE_PREFIX = "seinebot-probe-"  # tells a site's owner who made the name up

_MAX_PROBES = 6  # of one origin, and as many again for values
_PAGES_WITH_HEADINGS = 200  # of one origin; finding a heading costs four times what finding a title does
_MAX_REMEMBERED = 20_000  # origins, and pages
_MAX_SITES_WITH_NOTICES = 500
_ENDING = re.compile(r"(?:\.(?!xml)[a-z]{2,5}|/)?$")
_INDEX = re.compile(r"(?:(?:index|default)\.\w+)?(?:\?.*)?", re.IGNORECASE)
_ID_FIELD = re.compile(r"((?:^|&)[^&=]*id=)([^&]+)", re.IGNORECASE)
_ANY_FIELD = re.compile(r"((?:^|&)[^&=]*=)([^&]+)")
_NUMBER_AT_END = re.compile(r"/(\d+)((?:\.\w+|/)?)$")
_UNUSED_IDS = range(10**9, 2**31)  # they still fit a database's integer


class Probe(NamedTuple):
    """Where to make up a name."""

    folder: str  # or a path and its "?"
    ending: str
    # Below the top, a made-up name may be taken for a real page's slug, so only an explicit notice counts.
    is_top: bool
    value: str = ""  # the query or the number of the page in doubt

    def made_up_url(self) -> str:
        """Of a query, the ids are replaced, or else all values. A number stays one, or it may be refused."""
        name = PROBE_PREFIX + "".join(random.choices(ascii_lowercase, k=12))
        if not self.value:
            return self.folder + name + self.ending
        number = random.choice(_UNUSED_IDS)
        if self.value.isdigit():
            return f"{self.folder}{number}{self.ending}?{name}"
        fields = _ID_FIELD if _ID_FIELD.search(self.value) else _ANY_FIELD
        query = fields.sub(lambda field: f"{field[1]}{number if field[2].isdigit() else name}", self.value)
        return self.folder + (query if name in query else f"{query}&{name}")


class StoredPage(NamedTuple):
    task: CrawlTask
    outcome: Outcome
    size: int


@dataclass(slots=True)
class _Site:
    is_suspect: bool = False
    pages: int = 0
    probed: list[Probe] = field(default_factory=list)

    def is_due(self, probe: Probe) -> bool:
        alike = [(each.folder, each.ending) for each in self.probed if bool(each.value) == bool(probe.value)]
        return len(alike) < _MAX_PROBES and (probe.folder, probe.ending) not in alike


class Soft404Detector:
    def __init__(self, in_refresh: bool) -> None:
        """In a refresh one notice may replace a stored page, so any page that is downloaded is evidence."""
        self._in_refresh = in_refresh
        self._sites: dict[str, _Site] = {}
        self._notices: dict[str, list[Notice]] = {}
        self._by_title: dict[int, StoredPage] = {}  # of sites that have not been probed

    def suspect(self, url: str) -> None:
        """A file that is never HTML came as a page."""
        self._site(origin_of(url)).is_suspect = True

    def examine(self, scope: Scope, task: CrawlTask, response: Response) -> Notice | Probe | int | None:
        """The notice that this page is, or the probe to make first, or else any key to `remember` it by."""
        url = task.url
        site = self._site(origin := origin_of(url))
        for notice in self._notices.get(origin, ()):
            if not _is_home(task, notice) and notice.matches(url, response):
                return notice
        site.pages += 1
        title, heading = headline_of(response.body, title_is_enough=site.pages > _PAGES_WITH_HEADINGS)
        is_explicit = says_not_found(title + heading)
        key = None if site.probed else _key(origin, url, title or heading)
        is_suspect = site.is_suspect or (self._in_refresh and task.depth > 0)
        if is_explicit or (key is not None and (is_suspect or key in self._by_title)):
            for probe in (*_path_probes(scope, url), *_value_probes(url)):
                if site.is_due(probe) and (is_explicit or probe.is_top):
                    return probe
        return key

    def remember(self, key: int, page: StoredPage) -> None:
        if len(self._by_title) >= _MAX_REMEMBERED:
            self._by_title.clear()
        self._by_title[key] = page

    def is_due(self, probe: Probe) -> bool:
        return self._site(origin_of(probe.folder)).is_due(probe)

    def learn(self, probe: Probe, answers: Sequence[Answer], was_redirected: bool) -> StoredPage | None:
        """Take in a probe's two pages, or none. Returns a page that was stored before, and may be a copy."""
        origin = origin_of(probe.folder)
        self._site(origin).probed.append(probe)
        if not answers:
            return None
        notice = Notice(probe.folder, answers)
        if not notice.is_explicit and (was_redirected or not probe.is_top):
            return None
        self._notices.setdefault(origin, []).append(notice)
        if len(self._notices) > _MAX_SITES_WITH_NOTICES:
            del self._notices[oldest := next(iter(self._notices))]
            self._sites[oldest] = _Site(is_suspect=True)
        title, heading = headline_of(answers[0].response.body)
        page = self._by_title.pop(_key(origin, answers[0].url, title or heading), None)
        is_doubtful = page and not _is_home(page.task, notice) and notice.may_match(page.task.url, page.size)
        return page if is_doubtful else None

    def _site(self, origin: str) -> _Site:
        if (site := self._sites.get(origin)) is None:
            if len(self._sites) >= _MAX_REMEMBERED:
                self._sites = {name: self._sites[name] for name in self._notices}
            site = self._sites[origin] = _Site()
        return site


def _key(origin: str, url: str, title: bytes) -> int:
    path = url[len(origin) :].encode()
    return hash((origin, title.replace(path, b"") if len(path) > 1 else title))


def _is_home(task: CrawlTask, notice: Notice) -> bool:
    """Whether unknown URLs may be copies of this page: a seed, or the front page of the notice's folder."""
    folder = notice.folder
    if task.url == folder or fingerprint(folder) in task.chain:
        return True
    return not notice.is_explicit and (not task.depth or bool(_INDEX.fullmatch(task.url, len(folder))))


def _path_probes(scope: Scope, url: str) -> list[Probe]:
    """In the highest folder above a URL that is in scope, and in the next unless that is named by an id."""
    origin = origin_of(url)
    path = url.partition("?")[0].removeprefix(origin)
    names = path.rstrip("/").split("/")[1:-1]
    folders = list(filter(scope.covers, accumulate((f"{name}/" for name in names), initial=f"{origin}/")))
    ending = found[0] if path != "/" and (found := _ENDING.search(path)) else ""
    probes = [Probe(folder, ending, is_top=not place) for place, folder in enumerate(folders[:2])]
    return [each for each in probes if each.is_top or not re.search(r"\d\d", each.folder[len(folders[0]) :])]


def _value_probes(url: str) -> list[Probe]:
    """For the query, or else for a number that ends the path.

    None if the rest of the path says "not found" or has an id: then the page may be an article on the
    subject, and the value only its page number.
    """
    origin, (path, _, query) = origin_of(url), url.partition("?")
    if _ANY_FIELD.search(query):
        probe = Probe(f"{path}?", "", False, query)
    elif found := _NUMBER_AT_END.search(path, len(origin)):
        probe = Probe(path[: found.start(1)], found[2], False, found[1])
    else:
        return []
    rest = re.sub(r"[-_]", " ", probe.folder.removeprefix(origin))
    return [] if says_not_found(rest.encode()) or re.search(r"\b\d|\d\d", rest) else [probe]
