"""One URL, from its claim to its record: scope, robots.txt, the request, retries and the verdict."""

from collections import deque
from collections.abc import Callable
from functools import partial
from time import monotonic

from checkpoint import Outcome, UrlKind, Visit
from checkpoint.log.outcome import FAILURES, HAS_PAGE
from crawler.heartbeat import Heartbeat
from crawler.http.response import REDIRECTS, ErrorKind, FetchError, Response
from crawler.policy.crawl_state import CrawlState
from crawler.policy.robots_txt import RobotsRules
from crawler.politeness.hosts import Host, Origin
from crawler.politeness.limiter import RequestLimiter
from crawler.politeness.parking import ParkReason
from crawler.politeness.polite_fetcher import PoliteFetcher
from crawler.processing.redirects import MAX_REDIRECTS, ChainCookies, comes_back, cookies_for, step_back
from crawler.processing.response import ResponseProcessor, wanted_format
from crawler.robots.loader import RobotsLoader
from crawler.robots.redirect_targets import RedirectTargets
from crawler.robots.remote import RemoteRobotsFetches
from crawler.task import CrawlTask
from crawler.write_buffer import WriteBuffer
from parser import normalize, resolve

_MAX_ANSWERS = 96
_MAX_ANSWER_BYTES = 4 << 20
_TRIES = 3
_TRIES_WHEN_THROTTLED = 6  # a 429 is about the host, and says nothing against the URL
_FAILURES_BEFORE_PROBE = 3  # in a row
_FAILURES_BEFORE_PARKING = 8  # about a minute of back-offs


class VisitPipeline:
    """A task that is neither recorded nor retried stays leased, and goes back to the queue with its host."""

    def __init__(
        self,
        state: CrawlState,
        heartbeat: Heartbeat,
        buffer: WriteBuffer,
        limiter: RequestLimiter,
        requester: PoliteFetcher,
        remote_fetches: RemoteRobotsFetches,
        guests: RedirectTargets,
        retry: Callable[[Host, CrawlTask, float], None],
    ) -> None:
        self._state, self._heartbeat, self._buffer, self._limiter = state, heartbeat, buffer, limiter
        self._requester = requester
        self._retry = retry
        self._judge = ResponseProcessor(state, lambda seed, url: buffer.scope_extensions.append((seed, url)))
        self.permission = RobotsLoader(state, requester, self._judge, buffer, remote_fetches, guests)
        self._chain_cookies = ChainCookies()
        self._answers: list[tuple[Host, CrawlTask, Response]] = []
        self._answer_bytes = 0
        self.recent_failures: deque[Visit] = deque(maxlen=10)

    async def visit(self, host: Host, task: CrawlTask) -> None:
        url = task.ask_as or task.url
        if task.url in self._state.seeds:
            task.depth = 0  # it may have been queued as a link before it became a seed
        if cut := self._state.scope.reject_reason(url, task.depth, task.kind == UrlKind.LISTING):
            return self._record(host, task, task.visit(Outcome.EXCLUDED, detail=cut.meaning))
        if task.fingerprint in self._heartbeat.poisoned:
            return self._record(host, task, task.visit(Outcome.UNREADABLE, detail="it crashes the parser"))
        origin = self._requester.origin(host, url[4] == "s")
        if monotonic() >= origin.expires_at:
            await self.permission.renew(host, origin, task.depth, url in self._state.guessed)
        robots = origin.robots
        if not isinstance(robots, RobotsRules) or host.leaving is not None:
            if isinstance(robots, FetchError) and host.leaving is None:
                self._unreachable(host, origin, task, robots)
            return None
        if not robots.allows(url):
            return self._record(host, task, task.visit(Outcome.DISALLOWED, detail=robots.rule_for(url)))
        if task.chain:
            task.cookies = self._chain_cookies.take(task)
        conditions = task.previous.conditions if task.previous else None
        content_filter = partial(wanted_format, task)
        reply = await self._requester.request(host, origin, url, content_filter, conditions, task.cookies)
        if isinstance(reply, Response):
            self._answers.append((host, task, reply))
            self._answer_bytes += len(reply.body)
            is_full = len(self._answers) >= _MAX_ANSWERS or self._answer_bytes >= _MAX_ANSWER_BYTES
            if is_full or host.site.gap_s or self._limiter.counts_pages:
                self.judge_answers()
        elif reply:
            self._failed(host, task, reply)
            if (
                host.failures
                and not host.failures % _FAILURES_BEFORE_PROBE
                and reply.kind is not ErrorKind.URL
            ):
                await self._probe(host, origin, robots, reply)
        return None

    def judge_answers(self) -> None:
        """Turn the responses that have arrived into records.

        Without a delay or a page limit they wait for each other. Fetching many pages and then parsing many is
        faster than taking turns, as the code of each stays in the processor's caches.
        """
        answers, self._answers, self._answer_bytes = self._answers, [], 0
        for answer in answers:
            self._answered(*answer)

    def _answered(self, host: Host, task: CrawlTask, response: Response) -> None:
        if response.status in REDIRECTS:
            location = response.headers.get(b"location")
            target = resolve(task.ask_as or task.url, location, clean=False) if location else None
            return self._redirected(host, task, response, target, permanent=response.status in (301, 308))
        self._heartbeat.beat(parsing=task.fingerprint)
        verdict = self._judge.judge(task, response)
        self._heartbeat.beat()
        if isinstance(verdict, str):
            return self._redirected(host, task, response, verdict, permanent=True)
        if verdict.outcome is not Outcome.PAGE:
            return self._record(host, task, verdict)
        # What the server has compressed well is kept as it came.
        if 2 * len(response.served) < len(response.body):
            return self._record(host, task, verdict._replace(coding=response.coding), response.served)
        return self._record(host, task, verdict, response.body)

    def _redirected(
        self, host: Host, task: CrawlTask, response: Response, written: str | None, permanent: bool
    ) -> None:
        end = partial(task.visit, status=response.status, headers=response.header_block)
        if written is None or (target := normalize(written)) is None:
            return self._record(host, task, end(Outcome.UNREADABLE, detail="it redirects to no http(s) URL"))
        if len(task.chain) >= MAX_REDIRECTS:
            return self._record(
                host, task, end(Outcome.REDIRECT_LOOP, detail=f"over {MAX_REDIRECTS} redirects")
            )
        cookies = cookies_for(target, task, response)
        if not comes_back(task, target):
            self._chain_cookies.keep(target, cookies)
            return self._record(host, task, self._judge.redirect(task, response, target, permanent))
        if (step := step_back(task, target, written, cookies)) is None:
            return self._record(host, task, end(Outcome.REDIRECT_LOOP, detail=f"it leads back to {target}"))
        if step.fingerprint != task.fingerprint:
            step.held_back += (end(Outcome.REDIRECT, detail=f"to {target}", location=target),)
        return self._retry(host, step, 0.0)

    def _failed(self, host: Host, task: CrawlTask, failure: FetchError) -> None:
        task.failures += 1
        parks = failure.kind is ErrorKind.HOPELESS or host.failures >= _FAILURES_BEFORE_PARKING
        tries = _TRIES_WHEN_THROTTLED if failure.status == 429 else _TRIES
        if parks or failure.kind is ErrorKind.FINAL or task.failures >= tries:
            self._record(host, task, task.visit(failure.outcome, failure.status, detail=failure.detail))
        else:
            self._retry(host, task, 2.0 ** (task.failures - 1) if failure.kind is ErrorKind.URL else 0.0)
        if parks:
            host.park(ParkReason.FAILING, failure.detail)

    async def _probe(self, host: Host, origin: Origin, robots: RobotsRules, failure: FetchError) -> None:
        """Tell a dead host from a broken part of one, which must not keep the rest from being crawled.

        A host that takes no connections is judged by its robots.txt, and any other by a page that has worked.
        An answer ends the run of failures. A host that asks us to slow down is not asked more.
        """
        if failure.kind is not ErrorKind.HOST:
            origin.expires_at = 0.0
        elif failure.status != 429 and failure.retry_after_s is None and not host.probing:
            url = host.good_url if host.good_url.startswith(origin.name) else f"{origin.name}/"
            if robots.allows(url) and (url == host.good_url or not self._state.scope.reject_reason(url, 0)):
                host.probing = True
                await self._requester.request(host, origin, url, lambda content_type, body: None)
                host.probing = False

    def _unreachable(self, host: Host, origin: Origin, task: CrawlTask, failure: FetchError) -> None:
        """Without its robots.txt nothing of an origin may be fetched (RFC 9309 2.3.1.4)."""
        if task.url in self._state.guessed and failure.kind in (ErrorKind.NO_TLS, ErrorKind.SILENCE):
            plain = "http" + task.url.removeprefix("https")
            detail = f"no HTTPS ({failure.detail}), so {plain}"
            host.failures = 0
            return self._record(
                host, task, task.visit(Outcome.REDIRECT, detail=detail, location=plain, links=[plain])
            )
        detail = f"robots.txt: {failure.detail}" if failure.status else failure.detail
        self._record(host, task, task.visit(failure.outcome, failure.status, detail=detail))
        other = host.origins.get(not origin.name.startswith("https"))
        untried = other is None and any(not each.url.startswith(origin.name) for each in host.tasks)
        if not (untried or (other and isinstance(other.robots, RobotsRules))):
            host.park(ParkReason.FAILING, detail)
        return None

    def _record(self, host: Host, task: CrawlTask, visit: Visit, body: bytes | None = None) -> None:
        for hop in task.held_back:
            self._buffer.add(hop)
        self._buffer.add(visit, body)
        if visit.outcome in HAS_PAGE:
            self._limiter.count_page(host)
            host.good_url = visit.url
        elif visit.outcome in FAILURES or visit.outcome is Outcome.CLIENT_ERROR:
            self.recent_failures.append(visit)
