"""The response processor: a response's outcome, and the links to follow."""

from typing import Any

from checkpoint import Outcome, UrlKind, Visit
from crawler.http.response import CONTENT, Response
from crawler.policy.crawl_state import CrawlState, ScopeExtension
from crawler.policy.scope import RejectReason, Scope, link_depth
from crawler.processing.charsets import digest_after
from crawler.processing.effects import Effects
from crawler.processing.seen_cache import SeenCache
from crawler.task import CrawlTask, PreviousVisit
from parser import (
    Directives,
    ExtractOptions,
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
    text_signature,
)

_NO_LINKS = Outlinks([], [], None, False, False, False)
_NO_DIRECTIVES = Directives(False, False)
_BY_STATUS = dict.fromkeys((401, 403, 407), Outcome.LOGIN) | dict.fromkeys((404, 410), Outcome.GONE)
_MAX_NOTICE_BYTES = 1_000_000  # a notice may have its pictures inline; larger copies still share a digest
_TEXT_ONLY = ExtractOptions(links=False, facts=False, main_content=False)
_QUICK_TO_READ = (MediaKind.HTML, MediaKind.TEXT, MediaKind.MARKDOWN)
_MAX_LOGIN_BYTES = 50_000  # on a first visit, a larger page with a password field is taken for content


def wanted_kind(task: CrawlTask, content_type: str, body: bytes | None) -> MediaKind | None:
    """A response's media kind, or None to drop it. Archives are read only where a sitemap is expected."""
    found = media_kind_of(content_type, task.url, body)
    if task.kind == UrlKind.LISTING:
        return found or MediaKind.XML
    return None if found is MediaKind.GZIP and task.depth and "sitemap" not in task.url.lower() else found


def visit_of(task: CrawlTask, response: Response, outcome: Outcome, detail: str = "", **more: Any) -> Visit:
    return task.visit(outcome, response.time, response.status, response.header_block, detail, **more)


def notice_visit(task: CrawlTask, response: Response, has_noindex: bool) -> Visit:
    """The visit of a soft 404, whose links are not followed. `noindex` on one still withdraws a page."""
    withdraws = task.previous and task.previous.digest and (has_noindex or _directives(response).noindex)
    outcome = Outcome.NOINDEX if withdraws else Outcome.SOFT_404
    return visit_of(task, response, outcome, retracts=task.retracts)


class ResponseProcessor:
    """It reports each link once while it remembers it, so it must not outlive an unlogged visit."""

    def __init__(self, keeps_all_links: bool) -> None:
        """With a depth limit a shorter path may turn up later, and then all of a page's links are needed."""
        self._keeps_all_links = keeps_all_links
        self._finder = LinkFinder(remember=not keeps_all_links)
        self._recent = SeenCache()
        self._recent_sitemaps = SeenCache()  # apart, as a URL that is cut as a page may pass as a feed

    def process(self, state: CrawlState, task: CrawlTask, response: Response) -> Visit | str:
        """The visit, or the URL to which the page forwards its reader at once."""
        status, previous = response.status, task.previous
        if status == 304 and previous and previous.conditions:
            if _directives(response).noindex:
                return visit_of(task, response, Outcome.NOINDEX, "X-Robots-Tag")
            return _unchanged(task, response, previous)
        if status not in CONTENT:
            return visit_of(task, response, _BY_STATUS.get(status, Outcome.CLIENT_ERROR), f"HTTP {status}")
        if response.media_kind is None:
            return visit_of(task, response, Outcome.UNSUPPORTED, response.content_type or "no Content-Type")
        may_be_sitemap = task.kind == UrlKind.LISTING or response.media_kind is not MediaKind.HTML
        return (may_be_sitemap and self._sitemap(state, task, response)) or self._page(state, task, response)

    def redirect(
        self, state: CrawlState, task: CrawlTask, response: Response, target: str, permanent: bool
    ) -> Effects:
        """A hop to another URL, which goes through the frontier like any link."""
        outcome, detail = Outcome.MOVED if permanent else Outcome.REDIRECT, f"to {target}"
        scope, extension = state.scope, None
        is_known_detour = task.previous is not None and not permanent
        if (is_login_url(target) and not is_login_url(task.url)) or (
            is_known_detour and not scope.covers(target)
        ):
            outcome, detail = Outcome.LOGIN, f"redirects to {target}"
        elif extension := _scope_extension(state, task, target):
            scope = Scope.of(state.rules, [target])
        pages, sitemaps = ([], [target]) if task.kind == UrlKind.LISTING else ([target], [])
        links = self.filter_links(scope, task.depth, pages, sitemaps, redirected=True)
        return Effects(visit_of(task, response, outcome, detail, location=target, **links), None, extension)

    def filter_links(
        self,
        scope: Scope,
        depth: int,
        pages: list[str],
        sitemaps: list[str],
        redirected: bool = False,
    ) -> dict[str, Any]:
        """Sort the links of a page at `depth` into the fields of its visit."""
        fields: dict[str, Any] = {}
        cuts = []
        for name, urls, kind in (("links", pages, UrlKind.PAGE), ("listings", sitemaps, UrlKind.LISTING)):
            if not urls:
                continue
            deeper, is_sitemap = link_depth(depth, redirected, kind), kind is UrlKind.LISTING
            admitted = fields[name] = []
            recent = self._recent_sitemaps if is_sitemap else self._recent
            for url in urls if self._keeps_all_links or redirected else recent.sift(urls):
                reason = scope.reject_reason(url, deeper, is_sitemap)
                if not reason or (reason is RejectReason.DEPTH and url in self._recent):
                    admitted.append(url)
                else:
                    cuts.append((url, reason))
            if self._keeps_all_links:
                self._recent.sift(admitted)
        return fields | {"cuts": cuts} if cuts else fields

    def _sitemap(self, state: CrawlState, task: CrawlTask, response: Response) -> Visit | None:
        """The visit of a sitemap or feed; None if this is a page after all."""
        surely_no_page = response.media_kind in (MediaKind.XML, MediaKind.GZIP)
        is_text_seed = response.media_kind is MediaKind.TEXT and not task.depth
        if not (surely_no_page or is_text_seed or task.kind == UrlKind.LISTING):
            return None
        try:
            sitemap = read_sitemap(response.body, task.url)
        except ParseError as error:
            return visit_of(task, response, Outcome.UNREADABLE, str(error))
        if sitemap is not None:
            links = self.filter_links(state.scope, task.depth, sitemap.pages, sitemap.listings)
            return visit_of(task, response, Outcome.LISTING, **links)
        return (
            visit_of(task, response, Outcome.UNSUPPORTED, "not a sitemap or feed") if surely_no_page else None
        )

    def _page(self, state: CrawlState, task: CrawlTask, response: Response) -> Visit | str:
        body, previous, in_refresh = response.body, task.previous, state.generation > 1
        asked, digest = _directives(response), digest_after(previous, task.url, response)
        if previous and previous.digest == digest and not asked.noindex:
            return _unchanged(task, response, previous)
        if previous and not previous.noindex and not body.strip():
            return visit_of(task, response, Outcome.SERVER_ERROR, "an empty body in place of the page")
        found, login_form, links = _NO_LINKS, False, {}
        if response.media_kind is MediaKind.HTML:
            finder = LinkFinder(remember=False) if asked.nofollow else self._finder
            refresh, link = response.headers.get(b"refresh"), ",".join(response.headers.all(b"link"))
            found = finder.find(body, response.content_type, task.url, refresh=refresh, link=link)
            if _may_be_login_form(task, found, len(body), in_refresh):
                login_form = is_login_page(body, response.content_type, task.url)
            if login_form and _is_wall(task, in_refresh):
                finder.forget()  # its links are not reported
                return visit_of(task, response, Outcome.LOGIN, "a login form in place of the page")
            if found.refresh:
                finder.forget()  # the stub's other links are not reported
                return found.refresh
            if not asked.nofollow:
                links = self.filter_links(state.scope, task.depth, found.urls, found.feeds)
        if asked.noindex or found.noindex:
            source = "X-Robots-Tag" if asked.noindex else "meta robots"
            return visit_of(task, response, Outcome.NOINDEX, source, **links)
        visit = visit_of(
            task, response, Outcome.PAGE, digest=digest, shell=found.shell, login_form=login_form, **links
        )
        may_be_notice = in_refresh and (previous or task.chain) and len(body) < _MAX_NOTICE_BYTES
        if may_be_notice and response.media_kind in _QUICK_TO_READ:
            return visit._replace(signature=text_signature(_text_of(task, response), task.url))
        return visit


def _scope_extension(state: CrawlState, task: CrawlTask, target: str) -> ScopeExtension | None:
    """A seed that redirects out of its scope, say to www, takes the scope along."""
    seed = task.chain[0] if task.chain else task.fingerprint
    # A path that sends its visitors to the home page is no reason to crawl the whole host.
    to_home_page = host_of(target) == host_of(task.url) and target.count("/") == 3
    if task.depth or task.kind != UrlKind.PAGE or to_home_page or state.scope.covers(target):
        return None
    return (seed, target) if state.seed_with(seed) else None


def _may_be_login_form(task: CrawlTask, found: Outlinks, size: int, in_refresh: bool) -> bool:
    """The real test costs a second parse, so it is made only where a form would do harm or is likely."""
    if task.previous or (task.chain and (in_refresh or is_login_url(task.url))):
        return True
    return found.has_password_field and size < _MAX_LOGIN_BYTES


def _is_wall(task: CrawlTask, in_refresh: bool) -> bool:
    """Whether a login form at this URL stands for another page, and is not a page of its own."""
    if task.previous:
        return not task.previous.login_form
    if is_login_url(task.url):
        return bool(task.chain) or "?" in task.url
    return bool(task.chain) and in_refresh


def _directives(response: Response) -> Directives:
    tags = response.headers.all(b"x-robots-tag")
    return robots_directives(tags) if tags else _NO_DIRECTIVES


def _text_of(task: CrawlTask, response: Response) -> str:
    try:
        return extract(response.body, response.content_type, task.url, _TEXT_ONLY).text
    except ParseError:
        return ""


def _unchanged(task: CrawlTask, response: Response, previous: PreviousVisit) -> Visit:
    """A 304 need not repeat the page's headers, and the next refresh reads them from this visit alone."""
    lines = [response.header_block] if response.header_block else []
    if response.status == 304:
        known = [("ETag", previous.etag), ("Last-Modified", previous.last_modified)]
        known += [("X-Robots-Tag", tag) for tag in previous.robots_tags]
        lines += [
            f"{name}: {value}"
            for name, value in known
            if value and not response.headers.get(name.lower().encode())
        ]
    if previous.content_type not in (
        "",
        response.content_type,
    ):  # first, as it is the stored page's that counts
        lines.insert(0, f"Content-Type: {previous.content_type}")
    outcome = Outcome.NOINDEX if previous.noindex else Outcome.UNCHANGED
    response = response._replace(header_block="\n".join(lines))
    return visit_of(task, response, outcome, digest=previous.digest, login_form=previous.login_form)
