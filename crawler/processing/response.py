"""What a response means: its outcome, the body to keep, and the links to follow. Nothing here waits."""

from collections.abc import Callable, Mapping
from typing import Any

from checkpoint import Outcome, UrlKind, Visit, digest_of
from crawler.http.response import CONTENT, Response
from crawler.policy.crawl_state import CrawlState
from crawler.policy.scope import RejectReason
from crawler.policy.traps import TrapDetector
from crawler.processing.seen_cache import SeenCache
from crawler.recovery.frontier_updates import link_depth
from crawler.task import CrawlTask, PreviousVisit
from parser import (
    Directives,
    LinkFinder,
    MediaKind,
    Outlinks,
    ParseError,
    extract,
    host_of,
    is_login_page,
    is_login_url,
    media_kind_of,
    read_sitemap,
    robots_directives,
)

_NO_LINKS = Outlinks([], [], None, False, False, False)
_NO_DIRECTIVES = Directives(False, False)
_BY_STATUS = dict.fromkeys((401, 403, 407), Outcome.LOGIN) | dict.fromkeys((404, 410), Outcome.GONE)
_MAX_LOGIN_BYTES = 50_000  # on a first visit, a larger page with a password field is taken for content


def wanted_format(task: CrawlTask, content_type: str, body: bytes | None) -> MediaKind | None:
    """The format of a response, or None to drop it. Archives are read only where a sitemap is expected."""
    found = media_kind_of(content_type, task.url, body)
    if task.kind == UrlKind.LISTING:
        return found or MediaKind.XML
    return None if found is MediaKind.GZIP and task.depth and "sitemap" not in task.url.lower() else found


class ResponseProcessor:
    """It reports each link once while it remembers it, so it must not outlive an unlogged visit."""

    def __init__(self, state: CrawlState, on_widen: Callable[[int, str], None]) -> None:
        self._state = state
        self._on_widen = on_widen
        # With a depth limit a shorter path may turn up later, and then a page's links must all be in the log.
        self._keeps_all_links = state.rules.max_depth is not None
        self._finder = LinkFinder(remember=not self._keeps_all_links)
        self._recent = SeenCache()
        self._recent_listings = SeenCache()  # apart, as a URL that is cut as a page may pass as a feed
        self._traps = TrapDetector()

    def judge(self, task: CrawlTask, response: Response) -> Visit | str:
        """The visit, or the URL to which the page forwards its reader at once."""
        status, headers, previous = response.status, response.header_block, task.previous
        if status == 304 and previous and previous.conditions:
            if _directives(response).noindex:
                return task.visit(Outcome.NOINDEX, status, headers, "X-Robots-Tag")
            return _unchanged(task, response, previous)
        if status not in CONTENT:
            return task.visit(_BY_STATUS.get(status, Outcome.CLIENT_ERROR), status, headers, f"HTTP {status}")
        if response.format is None:
            return task.visit(
                Outcome.UNSUPPORTED, status, headers, response.content_type or "no Content-Type"
            )
        if (task.kind == UrlKind.LISTING or response.format is not MediaKind.HTML) and (
            listing := self._listing(task, response)
        ):
            return listing
        return self._page(task, response)

    def redirect(self, task: CrawlTask, response: Response, target: str, permanent: bool) -> Visit:
        """A hop to another URL, which goes through the frontier like any link."""
        outcome, detail = Outcome.MOVED if permanent else Outcome.REDIRECT, f"to {target}"
        to_login = is_login_url(target) and not is_login_url(task.url)
        known = task.previous is not None
        if not task.depth and task.kind == UrlKind.PAGE and not (to_login or (known and not permanent)):
            self._widen(task, target)
        if to_login or (known and not permanent and not self._state.scope.covers(target)):
            outcome, detail = Outcome.LOGIN, f"redirects to {target}"
        pages, listings = ([], [target]) if task.kind == UrlKind.LISTING else ([target], [])
        links = self.admit(task.depth, pages, listings, redirected=True)
        return task.visit(outcome, response.status, response.header_block, detail, location=target, **links)

    def admit(
        self,
        depth: int,
        pages: list[str],
        listings: list[str],
        redirected: bool = False,
        traps: Mapping[str, RejectReason] | None = None,
    ) -> dict[str, Any]:
        """Sort the links of a page at `depth` into the fields of its visit."""
        fields: dict[str, Any] = {}
        cuts, judge_url = [], self._state.scope.reject_reason
        for name, urls, kind in (("links", pages, UrlKind.PAGE), ("listings", listings, UrlKind.LISTING)):
            if not urls:
                continue
            deeper, is_listing = link_depth(depth, redirected, kind), kind is UrlKind.LISTING
            admitted = fields[name] = []
            recent = self._recent_listings if is_listing else self._recent
            for url in urls if self._keeps_all_links or redirected else recent.sift(urls):
                cut = judge_url(url, deeper, is_listing) or (traps and traps.get(url))
                if not cut or (cut is RejectReason.DEPTH and url in self._recent):
                    admitted.append(url)
                else:
                    cuts.append((url, cut))
            if self._keeps_all_links:
                self._recent.sift(admitted)
        return fields | {"cuts": cuts} if cuts else fields

    def _widen(self, task: CrawlTask, target: str) -> None:
        """A seed that redirects out of its scope, say to www, takes the scope along."""
        seed = task.chain[0] if task.chain else task.fingerprint
        # A path that sends its visitors to the home page is no reason to crawl the whole host.
        to_home_page = host_of(target) == host_of(task.url) and target.count("/") == 3
        if not (to_home_page or self._state.scope.covers(target)) and self._state.widen(seed, target):
            self._on_widen(seed, target)

    def _may_be_login_form(self, task: CrawlTask, found: Outlinks, size: int) -> bool:
        """The real test costs a second parse, so it is made only where a form would do harm or is likely."""
        if task.previous or (task.chain and (self._state.generation > 1 or is_login_url(task.url))):
            return True
        return found.has_password_field and size < _MAX_LOGIN_BYTES

    def _is_wall(self, task: CrawlTask) -> bool:
        """Whether a login form at this URL stands for another page, and is not a page of its own."""
        if task.previous:
            return not task.previous.login_form
        if is_login_url(task.url):
            return bool(task.chain) or "?" in task.url
        return bool(task.chain) and self._state.generation > 1

    def _listing(self, task: CrawlTask, response: Response) -> Visit | None:
        """The visit of a sitemap or feed; None if this is a page after all."""
        status, headers = response.status, response.header_block
        surely_no_page = response.format in (MediaKind.XML, MediaKind.GZIP)
        if not (
            surely_no_page
            or task.kind == UrlKind.LISTING
            or (response.format is MediaKind.TEXT and not task.depth)
        ):
            return None
        try:
            listing = read_sitemap(response.body, task.url)
        except ParseError as error:
            return task.visit(Outcome.UNREADABLE, status, headers, str(error))
        if listing is None:
            return (
                task.visit(Outcome.UNSUPPORTED, status, headers, "not a sitemap or feed")
                if surely_no_page
                else None
            )
        return task.visit(
            Outcome.LISTING, status, headers, **self.admit(task.depth, listing.pages, listing.listings)
        )

    def _page(self, task: CrawlTask, response: Response) -> Visit | str:
        status, headers, body, previous = response.status, response.header_block, response.body, task.previous
        asked, digest = _directives(response), digest_of(body)
        if previous and previous.digest == digest and not asked.noindex:
            return _unchanged(task, response, previous)
        if previous and not previous.noindex and not body.strip():
            return task.visit(Outcome.SERVER_ERROR, status, headers, "an empty body in place of the page")
        found, login_form, links = _NO_LINKS, False, {}
        if response.format is MediaKind.HTML:
            finder = LinkFinder(remember=False) if asked.nofollow else self._finder
            found = finder.find(body, response.content_type, task.url)
            if self._may_be_login_form(task, found, len(body)):
                login_form = is_login_page(body, response.content_type, task.url)
            if login_form and self._is_wall(task):
                finder.forget()  # its links are not reported
                return task.visit(Outcome.LOGIN, status, headers, "a login form in place of the page")
            if found.refresh:
                finder.forget()  # the stub's other links are not reported
                return found.refresh
            if not asked.nofollow:
                traps = self._traps.cuts(task.url, digest, found.urls, lambda: _text_of(task, response))
                links = self.admit(task.depth, found.urls, found.feeds, traps=traps)
        if asked.noindex or found.noindex:
            return task.visit(
                Outcome.NOINDEX, status, headers, "X-Robots-Tag" if asked.noindex else "meta robots", **links
            )
        return task.visit(
            Outcome.PAGE, status, headers, digest=digest, shell=found.shell, login_form=login_form, **links
        )


def _directives(response: Response) -> Directives:
    tags = response.headers.all(b"x-robots-tag")
    return robots_directives(tags) if tags else _NO_DIRECTIVES


def _text_of(task: CrawlTask, response: Response) -> str:
    try:
        return extract(response.body, response.content_type, task.url).text
    except ParseError:
        return ""


def _unchanged(task: CrawlTask, response: Response, previous: PreviousVisit) -> Visit:
    """A 304 need not repeat the validators, and the next refresh reads them from this visit alone."""
    lines = [response.header_block] if response.header_block else []
    if response.status == 304:
        validators = {"ETag": previous.etag, "Last-Modified": previous.last_modified}
        lines += [
            f"{name}: {value}"
            for name, value in validators.items()
            if value and not response.headers.get(name.lower().encode())
        ]
    outcome = Outcome.NOINDEX if previous.noindex else Outcome.UNCHANGED
    return task.visit(
        outcome, response.status, "\n".join(lines), digest=previous.digest, login_form=previous.login_form
    )
