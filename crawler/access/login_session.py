"""Login supervision: log in before the first page, notice an expiry, log in again, and repeat the request.

A login is *lost* when it is refused, or has expired and cannot be renewed: its host is then parked until the
next run. It is *doubted* when the site asks for a login and no page has shown that ours works: the crawl goes
on, and counts as failed unless such a page turns up.
"""

import asyncio

from checkpoint import Outcome
from checkpoint.log.records import RESOURCE_KINDS
from crawler.access.canary import Canary, LoginHealth
from crawler.access.channel import HostChannel
from crawler.access.cookie_session import CookieSession
from crawler.access.form_login import LoginFailure, log_in
from crawler.access.lost_logins import LostLogin, LostLogins
from crawler.access.walls import Admission, admission_to_page, leads_to_login, wall_in
from crawler.http.fetcher import CookieUse, FetchRequest
from crawler.http.response import CONTENT, ErrorKind, FetchError, FetchResult, Response
from crawler.http.routes import Route
from crawler.policy.actions import action_in
from crawler.politeness.health import Park, ParkReason
from crawler.processing.redirects import comes_back, detour_of
from crawler.settings import FormLogin
from crawler.task import CrawlTask
from parser import host_of, origin_of

_TRIES = 3  # of logging in: while the site fails, for one page, and on a guess that proves wrong
# A site without a link to log out may offer to log in regardless. So many such pages are checked in a login.
_GREETINGS = 8


class LoginSession:
    def __init__(self, route: Route, lost_logins: LostLogins) -> None:
        access, self._host, self._lost_logins = route.access, host_of(route.origin), lost_logins
        self._jar, self._form = route.jar, access.form
        self._login_url = access.form.url if access.form else ""
        self._is_in_cookies = bool(access.form) or access.cookies_txt is not None
        self._canary = Canary(searches=self._is_in_cookies)
        self._canary.offer(f"{route.origin}/", Admission.NONE)
        self._lock = asyncio.Lock()  # held while the login is made or checked
        self._is_open = self._is_evident = False
        self._pages = self._wrong_guesses = self._failed_posts = 0  # pages since it was opened
        self._greetings = 0
        earlier = lost_logins.of(self._host)
        self._is_doubted = earlier is not None
        self._loss = earlier.reason if earlier and earlier.is_final else ""
        if access.cookies_txt == () and not access.form:
            self._lose("its cookies have all expired; replace the cookies.txt")

    async def fetch(
        self, cookies: CookieSession, task: CrawlTask, request: FetchRequest, host: HostChannel
    ) -> FetchResult | None:
        """A wall comes back as an error, so that it is never stored, and the next run asks again."""
        checks, has_guessed = 0, False
        while await self._open(host):
            resets, result = self._jar.resets, await cookies.fetch(task, request, host)
            if not isinstance(result, Response):
                return result
            if resets != self._jar.resets:
                continue
            wall = await self._wall_in(task, result, host)
            denial = FetchError(Outcome.LOGIN, wall, ErrorKind.FINAL, result.status)
            if wall and leads_to_login(task.url, self._login_url):
                return denial._replace(detail="the login page") if self._form else result
            if not (wall or self._is_suspect(task, result, checks)):
                self._note(task, result, host, proves_login=has_guessed)
                return result
            async with self._lock:
                if resets != self._jar.resets or not self._is_open:
                    continue
                health, checks = await self._check(host), checks + 1
                if health is LoginHealth.EXPIRED:
                    self._expire(checks)
                elif wall and health is LoginHealth.UNKNOWN and not has_guessed and self._may_guess():
                    self._is_open, has_guessed = False, True
                elif wall and (checks > 1 or len(set(result.jar_versions)) == 1):
                    self._note_wall(task, result)
                    return denial
                elif not wall and result.status not in CONTENT:
                    return result
        return None

    async def _open(self, host: HostChannel) -> bool:
        async with self._lock:
            if not (self._is_open or self._loss):
                for url in host.entry_urls:
                    self._canary.offer(url, Admission.NONE)
                self._is_open, self._pages = not self._form or await self._log_in(self._form, host), 0
            if self._loss:
                host.park(Park(ParkReason.LOGIN))
            return self._is_open

    async def _log_in(self, form: FormLogin, host: HostChannel) -> bool:
        reason = ""
        for _ in range(_TRIES):
            if (result := await log_in(form, self._jar, host, self._doubt)) is None:
                return False
            if not isinstance(result, LoginFailure):
                self._is_evident, self._failed_posts = result.is_evident, 0
                if result.landing:
                    self._canary.offer(*result.landing)
                self._trust()
                return True
            reason, self._failed_posts = result.reason, self._failed_posts + result.has_posted
            if not result.may_pass or self._failed_posts >= _TRIES:
                self._lose(reason)
                return False
        self._doubt(reason, is_final=False)
        host.park(Park(ParkReason.FAILING, reason))
        return False

    async def _wall_in(self, task: CrawlTask, response: Response, host: HostChannel) -> str:
        """A login page may have any name, so without a canary a redirect's target is looked at first."""
        if (wall := wall_in(task.target, response, self._login_url)) or response.status in CONTENT:
            return wall
        target = _detour(task, response)
        if not target or origin_of(target) != origin_of(task.url) or not host.covers(target):
            return ""
        seen = None if self._canary.is_found else await host.ask(target, CookieUse.RENEW)
        if not isinstance(seen, Response):
            return ""
        is_home = target.partition("?")[0] == f"{origin_of(target)}/"
        is_stranger = is_home and admission_to_page(seen) is Admission.STRANGER
        is_wall = is_stranger or wall_in(target, seen, self._login_url)
        return f"redirects to {target}" if is_wall else ""

    def _is_suspect(self, task: CrawlTask, response: Response, checks: int) -> bool:
        """Whether a response that is no wall is worth a look at the canary."""
        if response.status == 404:  # some sites hide what is private
            is_member = self._canary.is_found or self._canary.most_seen is Admission.MEMBER
            return bool(task.previous or is_member) and not task.kind
        if response.status not in CONTENT:
            return bool(_detour(task, response))
        if checks:
            return False
        admission = admission_to_page(response)
        is_sample = admission is Admission.MEMBER or self._pages.bit_count() <= 1
        if self._is_doubted and is_sample and self._canary.is_searching:
            self._canary.offer(task.url, admission)
            return True
        if admission is not Admission.STRANGER or self._canary.most_seen <= admission:
            return False
        self._greetings += 1
        return self._canary.most_seen is Admission.MEMBER or self._greetings <= _GREETINGS

    async def _check(self, host: HostChannel) -> LoginHealth:
        if (health := await self._canary.check(host)) is LoginHealth.ALIVE:
            self._trust()
        return health

    def _note(self, task: CrawlTask, response: Response, host: HostChannel, proves_login: bool) -> None:
        if response.status not in (*CONTENT, 304) or task.kind in RESOURCE_KINDS:
            return
        # A 304 shows nothing, so it counts as the least that its page may show.
        admission = Admission.STRANGER if response.status == 304 else admission_to_page(response)
        self._pages += 1
        self._canary.offer(task.url, admission)
        if proves_login:
            self._canary.adopt(task.url, admission, host)
            self._trust()

    def _may_guess(self) -> bool:
        """Without a canary only logging in again tells. A password that may be wrong is not sent twice."""
        if not (self._is_evident and self._pages):
            return False
        self._wrong_guesses += 1  # a right one finds the canary
        return self._wrong_guesses <= _TRIES or self._wrong_guesses.bit_count() == 1

    def _note_wall(self, task: CrawlTask, response: Response) -> None:
        is_telling = not task.depth or not (self._is_evident or response.status == 403)
        if self._is_in_cookies and is_telling and not self._canary.is_found:
            what = "the username and password" if self._form else "the cookies of its cookies.txt"
            self._doubt(f"{task.url} asks for a login, and {what} opened no page", is_final=bool(self._form))

    def _expire(self, checks: int) -> None:
        self._is_open, self._greetings = False, 0
        if not self._form:
            self._lose(f"it has expired; replace the {'cookies.txt' if self._is_in_cookies else 'secret'}")
        elif checks > _TRIES:
            self._lose("it expires as soon as it is made")

    def _lose(self, reason: str) -> None:
        self._loss = reason
        self._lost_logins.record(LostLogin(self._host, reason, True))

    def _doubt(self, reason: str, is_final: bool = True) -> None:
        if is_final or not self._is_doubted:
            self._is_doubted = True
            self._lost_logins.record(LostLogin(self._host, reason, is_final))

    def _trust(self) -> None:
        if self._is_doubted:
            self._is_doubted = False
            self._lost_logins.revoke(self._host)


def _detour(task: CrawlTask, response: Response) -> str | None:
    target = detour_of(task.target, response)
    return None if not target or comes_back(task, target) or action_in(target, True) else target
