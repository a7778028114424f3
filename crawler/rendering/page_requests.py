"""The network of one page: the rules and limits on its requests, and the record of what became of them."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable

from crawler.rendering.answer_cache import AnswerCache
from crawler.rendering.request_rules import is_needless, is_same_site, objection_to, outgoing_headers
from crawler.rendering.values import BrowserAnswer, BrowserRequest, Refusal
from crawler.settings import OriginSettings
from parser import origin_of, resolve, robots_directives

MAX_REQUESTS = 500  # that reach a site; an unbundled application has some hundreds of modules
MAX_BYTES = 100_000_000
_MAX_REPEATS = 5  # of one request, by a page that polls
_MAX_ASKED = 5000

#: Makes a request politely. The function that it is given learns how long the site's pace will hold it up.
Send = Callable[[BrowserRequest, Callable[[float], None]], Awaitable[BrowserAnswer | Refusal]]


class PageRequests:
    """A `PageNetwork`."""

    def __init__(self, url: str, access: OriginSettings, send: Send, cache: AnswerCache) -> None:
        self._url, self._access, self._send, self._cache = url, access, send, cache
        self._asked: Counter[tuple[str, str, int]] = Counter()
        self._sent = self._bytes = 0
        self.pace_s = 0.0
        self.refused = ""  # the first request that a rule kept from it, and why
        self.failed = ""  # the first that another try may get, of those to its own site
        self.failed_elsewhere = ""
        self.dropped = ""  # a POST to another site, which is nearly always a tracker's
        self.is_denied = False  # its own origin has turned its login down

    def fetched(self, loaded: Iterable[str]) -> list[str]:
        """The URLs of its GETs, with those that it `loaded` from the tab's own cache."""
        asked = [url for method, url, _ in self._asked if method == "GET"]
        others = {url for _, url, _ in self._asked}.difference(asked)
        found = (resolve(self._url, url, clean=False) for url in (*asked, *loaded))
        return list(dict.fromkeys(url for url in found if url and url not in others))[:_MAX_ASKED]

    async def answer(self, request: BrowserRequest) -> BrowserAnswer | None:
        # Parsed again by our rules, so that the host that is checked is the one that is asked.
        url = resolve(self._url, request.url, clean=False)
        if url is None or is_needless(request := request._replace(url=url), self._url):
            if url and request.method in ("POST", "OPTIONS"):
                self.dropped = f"{origin_of(url)}: a page may POST only to its own site"
            return None
        key = request.method, url, hash(request.body)
        if len(self._asked) >= _MAX_ASKED or self._asked[key] >= _MAX_REPEATS:
            return None
        self._asked[key] += 1
        if objection := objection_to(request, self._access.has_login, self._access.render_posts):
            answer: BrowserAnswer | Refusal = Refusal(objection)
        else:
            answer = await self._cache.answer(origin_of(self._url), request, lambda: self._fetch(request))
        if isinstance(answer, Refusal):
            self._note(url, answer)
            return None
        is_own = origin_of(url) == origin_of(self._url)
        self.is_denied |= is_own and self._access.has_login and answer.status == 401
        tags = [value for name, value in answer.headers if name.lower() == "x-robots-tag"]
        return None if request.kind == "Document" and robots_directives(tags).noindex else answer

    async def _fetch(self, request: BrowserRequest) -> BrowserAnswer | Refusal:
        if self._sent >= MAX_REQUESTS or self._bytes >= MAX_BYTES:
            return Refusal(f"a page may make {MAX_REQUESTS} requests, for {MAX_BYTES // 10**6} MB")
        self._sent += 1
        headers = outgoing_headers(request, self._url, self._access.has_login)
        answer = await self._send(request._replace(headers=headers), self._add_pace)
        self._bytes += len(answer.body) if isinstance(answer, BrowserAnswer) else 0
        return answer

    def _add_pace(self, seconds: float) -> None:
        self.pace_s += seconds

    def _note(self, url: str, refusal: Refusal) -> None:
        # A query may hold a secret, and this is logged.
        text = f"{url.partition('?')[0][:200]}: {refusal.reason}"
        if not refusal.may_pass:
            self.refused = self.refused or text
        elif is_same_site(url, self._url):
            self.failed = self.failed or text
        else:
            self.failed_elsewhere = self.failed_elsewhere or text
