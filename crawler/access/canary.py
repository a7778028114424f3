"""A canary check: telling an expired login from a page that is forbidden to it.

The canary is a page that shows more with the login than without. While it does, the login holds.
"""

from enum import Enum, auto

from crawler.access.channel import HostChannel
from crawler.access.walls import Admission, admission_of
from crawler.http.fetcher import CookieUse

_MAX_CANDIDATES = 4
_MAX_TRIED = 24  # on a site whose pages are all public, the search ends


class LoginHealth(Enum):
    ALIVE = auto()
    EXPIRED = auto()
    UNKNOWN = auto()


class Canary:
    def __init__(self, searches: bool) -> None:
        """It `searches` where the login is in cookies, so that a request can leave it out."""
        self._tries_left = _MAX_TRIED if searches else 0
        self._candidates: dict[str, Admission] = {}
        self._found: tuple[str, Admission] | None = None
        self.most_seen = Admission.NONE

    @property
    def is_found(self) -> bool:
        return self._found is not None

    @property
    def is_searching(self) -> bool:
        return not self._found and self._tries_left > 0

    def offer(self, url: str, admission: Admission) -> None:
        """A page, and what it showed with the login. The newest of those that showed most are kept."""
        candidates = self._candidates
        self.most_seen = max(self.most_seen, admission)
        candidates[url] = max(admission, candidates.pop(url, admission))
        if len(candidates) > _MAX_CANDIDATES:
            del candidates[min(candidates, key=candidates.__getitem__)]

    def adopt(self, url: str, admission: Admission, host: HostChannel) -> None:
        self._found = url, admission
        self.most_seen = max(self.most_seen, admission)
        host.remember(url)

    async def check(self, host: HostChannel) -> LoginHealth:
        best_first = sorted(self._candidates.items(), key=lambda each: each[1])[::-1]
        for url, before in [self._found] if self._found else best_first:
            if not (before or self._tries_left):
                continue
            if (
                not host.covers(url)
                or (now := admission_of(url, await host.ask(url, CookieUse.RENEW))) is None
            ):
                continue
            if now < before:
                self.adopt(url, before, host)
                return LoginHealth.EXPIRED
            if self._found:
                return LoginHealth.ALIVE
            if not self._tries_left:
                break
            self._tries_left -= 1
            self._candidates.pop(url, None)
            without = admission_of(url, await host.ask(url, CookieUse.NONE)) if now else None
            if without is not None and without < now:
                self.adopt(url, now, host)
                return LoginHealth.ALIVE
        return LoginHealth.UNKNOWN
