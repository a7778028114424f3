"""A visit's request, by way of its site's cookie and login sessions."""

from collections.abc import Awaitable, Sequence
from typing import TYPE_CHECKING

from checkpoint import Outcome, UrlKind, fingerprint
from crawler.access.lost_logins import LostLogin, LostLogins
from crawler.clock import Clock
from crawler.http.cookies import CookieJar
from crawler.http.fetcher import CookieUse, FetchRequest, FormPost
from crawler.http.response import REDIRECTS, ErrorKind, FetchError, FetchResult, Response
from crawler.politeness.health import Park
from crawler.scheduler.host_pool import HostPool
from crawler.scheduler.host_requests import HostRequests
from crawler.scheduler.hosts import Host, Origin
from crawler.settings import CrawlSettings
from crawler.task import CrawlTask
from parser import MediaKind, media_kind_of

if TYPE_CHECKING:
    from crawler.access.login_session import LoginSession

_MAX_ENTRY_URLS = 4
_MAX_ENTRY_CHARS = 2000


class SiteAccess:
    def __init__(self, pool: HostPool, requests: HostRequests, settings: CrawlSettings, clock: Clock) -> None:
        self.pool, self.requests, self.now = pool, requests, clock.now
        self._lost_logins = LostLogins(settings.run)
        self._settings = settings
        self._logins: dict[CookieJar, LoginSession] = {}

    def fetch(
        self, host: Host, origin: Origin, task: CrawlTask, request: FetchRequest
    ) -> Awaitable[FetchResult | None]:
        """None: nothing is known of the task, which goes back to the queue with its host."""
        channel, route = _Channel(self, host, task), origin.route
        if not route.access.has_login:
            fetching = origin.cookies.fetch(task, request, channel)
            is_moved_seed = task.chain and not task.depth and task.kind == UrlKind.PAGE
            return self._report_missed_login(host, route.origin, fetching) if is_moved_seed else fetching
        if (login := self._logins.get(route.jar)) is None:
            from crawler.access.login_session import LoginSession

            login = self._logins[route.jar] = LoginSession(route, self._lost_logins)
        return login.fetch(origin.cookies, task, request, channel)

    def fetch_aside(self, host: Host, origin: Origin, request: FetchRequest) -> Awaitable[FetchResult | None]:
        """For a request that is no visit, but whose answer must be the one that a visit would get."""
        if not origin.route.access.has_login:
            return self.requests.request(host, request)
        task = CrawlTask(request.url, fingerprint(request.url), 1, 0, UrlKind.ROBOTS, private=True)
        return self.fetch(host, origin, task, request)

    async def _report_missed_login(
        self, host: Host, origin: str, fetching: Awaitable[FetchResult | None]
    ) -> FetchResult | None:
        """A seed may end at its site's other name or scheme, to which the login is not sent."""
        result, table = await fetching, self._settings.table_of(host.name)
        has_ended = isinstance(result, Response) and result.status not in REDIRECTS
        if has_ended and table and table.has_login and origin not in self._settings.sites:
            reason = f'a seed redirects to {origin}, which the login is not for; name its table "{origin}"'
            self._lost_logins.record(LostLogin(host.name, reason, is_final=False))
        return result


class _Channel:
    """A `HostChannel` for the time of one visit."""

    __slots__ = ("_access", "_host", "_task")

    def __init__(self, access: SiteAccess, host: Host, task: CrawlTask) -> None:
        self._access, self._host, self._task = access, host, task

    @property
    def entry_urls(self) -> Sequence[str]:
        return tuple(self._host.entry_urls)

    def remember(self, url: str) -> None:
        """The first ones stay, as they are the seeds. The last place goes to the newest."""
        host = self._host
        if url not in host.entry_urls and len(url) <= _MAX_ENTRY_CHARS:
            host.entry_urls[_MAX_ENTRY_URLS - 1 :] = [url]
        self._access.requests.log_politeness(host, is_urgent=False)

    def covers(self, url: str) -> bool:
        return not self._access.pool.state.scope.reject_reason(url, 0)

    def send(self, request: FetchRequest) -> Awaitable[FetchResult | None]:
        return self._access.requests.request(self._host, request)

    async def ask(self, url: str, cookies: CookieUse, post: FormPost | None = None) -> FetchResult | None:
        access, host = self._access, self._host
        if access.now() >= (origin := access.pool.origin(host, url)).expires_at:
            await access.requests.load_robots(host, origin, self._task)
        if (robots := origin.robots) is None or isinstance(robots, FetchError):
            return robots
        if not robots.allows(url):
            return FetchError(Outcome.DISALLOWED, robots.rule_for(url), ErrorKind.FINAL)

        def only_html(content_type: str, body: bytes | None) -> MediaKind | None:
            return MediaKind.HTML if media_kind_of(content_type, url, body) is MediaKind.HTML else None

        return await self.send(FetchRequest(origin.route, url, only_html, cookies=cookies, post=post))

    def park(self, park: Park) -> None:
        self._host.park(park)
