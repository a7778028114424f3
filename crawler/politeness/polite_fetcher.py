"""The one way to the network: a fetcher behind the limiter, which sits out this machine's outages."""

from crawler.clock import Clock
from crawler.http.cookies import Cookie
from crawler.http.fetcher import CookieUse, Fetcher, FetchRequest
from crawler.http.response import ErrorKind, FetchError, FetchResult, Response
from crawler.http.routes import Route
from crawler.policy.preferences import is_preference
from crawler.politeness.addresses import Deferral
from crawler.politeness.health import Park
from crawler.politeness.limiter import HostView, RequestLimiter
from crawler.politeness.offline import MAY_BE_OFFLINE, OfflineDetector

_OFFLINE_RETRY_S = 3.0
_STORING = CookieUse.RENEW, CookieUse.KEEP


class PoliteFetcher:
    def __init__(self, fetcher: Fetcher, limiter: RequestLimiter, clock: Clock) -> None:
        self._fetcher, self._limiter, self._now = fetcher, limiter, clock.now
        self.offline = OfflineDetector()
        self.may_wait = False  # for the network, before this worker has had any answer

    async def fetch(
        self, host: HostView, request: FetchRequest
    ) -> tuple[FetchResult | Park | Deferral | None, float]:
        """The result and when its request started, or what `RequestLimiter.enter` gave in place of a turn."""
        limiter = self._limiter
        while True:
            turn: bool | Park | Deferral
            if host.site.address_gap_s:
                turn, failure = await self._enter_with_slot(host, request.route)
            else:
                turn, failure = limiter.try_enter(host) or await limiter.enter(host), None
            if turn is not True:
                return turn or None, 0.0
            started_at, resets = self._now(), request.route.jar.resets
            try:
                result = failure or await self._fetcher.fetch(request)
            finally:
                limiter.leave(host)
            if not isinstance(result, FetchError) or result.status:
                self.offline.note_answer()
                if request.cookies in _STORING and request.route.jar.resets == resets:
                    _store_cookies(request, result)
                if host.site.delay_s:
                    host.site.note_answer(now := self._now(), now - started_at)
                return result, started_at
            now, has_answered = self._now(), host.health.has_answered
            # A crawl of local pages must end even where the hosts that they link to are out of reach.
            is_stranger = host.lane and not has_answered and self.offline.offline_since is None
            if is_stranger and result.kind in (ErrorKind.NO_ROUTE, ErrorKind.NO_RESOLVER):
                detail = f"{result.detail}; {MAY_BE_OFFLINE}"
                return result._replace(detail=detail, kind=ErrorKind.HOPELESS), started_at
            if not self.offline.excuses(result.kind, host.name, has_answered, self.may_wait, now):
                return result, started_at
            host.site.rest(now, _OFFLINE_RETRY_S)

    async def _enter_with_slot(
        self, host: HostView, route: Route
    ) -> tuple[bool | Park | Deferral, FetchError | None]:
        """A look-up that fails takes the host's turn, as it would in a request."""
        failure = None

        async def locate() -> Route | None:
            nonlocal failure
            failure = await self._fetcher.locate(route)
            return None if failure else route

        return await self._limiter.enter(host, locate), failure


def _store_cookies(request: FetchRequest, result: FetchResult) -> None:
    jar, keeps_all = request.route.jar, request.cookies is CookieUse.KEEP

    def admits(cookie: Cookie) -> bool:
        return not is_preference(cookie.name, cookie.value) if cookie.name in jar else keeps_all

    if isinstance(result, Response):
        jar.store(request.url, result.headers.all(b"set-cookie"), result.time, admits, pin=keeps_all)
