"""The response processor: a response's outcome, and the links to follow."""

from checkpoint import Outcome, UrlKind, Visit, fingerprint
from crawler.http.response import CONTENT, Rendering, Response
from crawler.policy.crawl_state import CrawlState, ScopeExtension
from crawler.policy.scope import Scope
from crawler.processing.charsets import digest_after
from crawler.processing.comparison import compare
from crawler.processing.earlier_pages import EarlierPages
from crawler.processing.effects import Effects
from crawler.processing.link_filter import LinkFilter
from crawler.processing.rendered import amended
from crawler.processing.visits import directives_of, failed_visit, unchanged_visit, visit_of
from crawler.task import CrawlTask
from parser import (
    LinkFinder,
    Markup,
    MediaKind,
    Outlinks,
    ParseError,
    document_of,
    host_of,
    is_login_page,
    is_login_url,
    media_kind_of,
    read_sitemap,
)
from parser.sniffing import is_json

_NO_LINKS = Outlinks([], [], None, False, False, False)
_MAX_LOGIN_BYTES = 50_000  # on a first visit, a larger page with a password field is taken for content


def wanted_kind(task: CrawlTask, keeps_json: bool, content_type: str, body: bytes | None) -> MediaKind | None:
    """A response's media kind, or None to drop it. Archives are read only where a sitemap is expected."""
    found = media_kind_of(content_type, task.url, body)
    if task.kind == UrlKind.LISTING:
        return found or MediaKind.XML
    if found is None and keeps_json and is_json(content_type, task.url):
        return MediaKind.JSON
    return None if found is MediaKind.GZIP and task.depth and "sitemap" not in task.url.lower() else found


def markup_of(task: CrawlTask, response: Response) -> Markup:
    refresh, link = response.headers.get(b"refresh"), ",".join(response.headers.all(b"link"))
    return Markup(
        response.body, response.content_type, task.url, refresh, link, response.as_served is not response
    )


class ResponseProcessor:
    """Like its `LinkFilter`, it must not outlive an unlogged visit."""

    def __init__(self, keeps_all_links: bool, scans_links: bool, earlier_pages: EarlierPages) -> None:
        self.links = LinkFilter(keeps_all_links)
        self._finder = LinkFinder(not keeps_all_links, self.links.reported if scans_links else None)
        self._earlier_pages = earlier_pages

    def process(self, state: CrawlState, task: CrawlTask, response: Response) -> Visit | str:
        """The visit, or the URL to which the page forwards its reader at once."""
        status, previous = response.status, task.previous
        if status == 304 and previous and previous.conditions:
            if directives_of(response).noindex:
                return visit_of(task, response, Outcome.NOINDEX, "X-Robots-Tag")
            return unchanged_visit(task, response, previous)
        if status not in CONTENT:
            return failed_visit(task, response)
        if response.media_kind is None:
            remedy = ", which --keep-json stores" * is_json(response.content_type, task.url)
            detail = (response.content_type or "no Content-Type") + remedy
            return visit_of(task, response, Outcome.UNSUPPORTED, detail)
        if response.rendering or "#" in task.url:
            return self._scripted_page(state, task, response, response.rendering or Rendering())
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
        links = self.links.sort(scope, task.depth, pages, sitemaps, redirected=True)
        return Effects(visit_of(task, response, outcome, detail, location=target, **links), None, extension)

    def _sitemap(self, state: CrawlState, task: CrawlTask, response: Response) -> Visit | None:
        """The visit of a sitemap or feed; None if this is a page after all."""
        surely_no_page = response.media_kind in (MediaKind.XML, MediaKind.GZIP)
        is_text_seed = response.media_kind is MediaKind.TEXT and not task.depth
        if not (surely_no_page or is_text_seed or task.kind == UrlKind.LISTING):
            return None
        try:
            sitemap = response.sitemap or read_sitemap(response.body, task.url)
        except ParseError as error:
            sitemap = error
        if isinstance(sitemap, ParseError):
            return visit_of(task, response, Outcome.UNREADABLE, str(sitemap))
        if sitemap is not None:
            self.links.forget(sitemap.pages)  # a link does not exempt them from suspension
            links = self.links.sort(state.scope, task.depth, sitemap.pages, sitemap.listings)
            dated = (url for url in links.get("links", ()) if url in sitemap.lastmods)
            lastmods = [(fingerprint(url), sitemap.lastmods[url]) for url in dated]
            return visit_of(task, response, Outcome.LISTING, lastmods=lastmods, **links)
        return (
            visit_of(task, response, Outcome.UNSUPPORTED, "not a sitemap or feed") if surely_no_page else None
        )

    def _scripted_page(
        self, state: CrawlState, task: CrawlTask, response: Response, rendering: Rendering
    ) -> Visit | str:
        """Without scripts, a route is only its document."""
        if rendering.forwards_to or ("#" in task.url and not (rendering.served or rendering.outcome)):
            return rendering.forwards_to or document_of(task.url)
        visit = self._page(state, task._replace(previous=None) if rendering.outcome else task, response)
        return visit if isinstance(visit, str) else amended(visit, task, rendering)

    def _page(self, state: CrawlState, task: CrawlTask, response: Response) -> Visit | str:
        body, previous, in_refresh = response.body, task.previous, state.generation > 1
        asked, digest = directives_of(response), digest_after(previous, task.url, response)
        if previous and previous.digest == digest and not asked.noindex:
            return unchanged_visit(task, response, previous)
        if previous and not previous.noindex and not body.strip():
            return visit_of(task, response, Outcome.SERVER_ERROR, "an empty body in place of the page")
        found, login_form, links = _NO_LINKS, False, {}
        if response.media_kind is MediaKind.HTML:
            finder = LinkFinder(remember=False) if asked.nofollow else self._finder
            found = finder.find(markup_of(task, response), response.hrefs)
            if rendering := response.rendering:
                pages = (rendering.page_of(url, task.url) for url in (*found.urls, *rendering.links))
                found = found._replace(
                    urls=list(dict.fromkeys(pages)), shell=found.shell or rendering.is_blank
                )
            if _may_be_login_form(task, found, len(body), in_refresh):
                login_form = is_login_page(body, response.content_type, task.url)
            if login_form and _is_wall(task, in_refresh):
                finder.forget()  # its links are not reported
                return visit_of(task, response, Outcome.LOGIN, "a login form in place of the page")
            if found.refresh:
                finder.forget()  # the stub's other links are not reported
                return found.refresh
            if not asked.nofollow:
                links = self.links.sort(state.scope, task.depth, found.urls, found.feeds)
        if asked.noindex or found.noindex:
            source = "X-Robots-Tag" if asked.noindex else "meta robots"
            return visit_of(task, response, Outcome.NOINDEX, source, **links)
        signature = b""
        if in_refresh and (previous or task.chain):
            is_same, signature = compare(task, response, found.shell, self._earlier_pages)
            if is_same and previous:  # with `prior`, its links wait as those of any revisit do
                return unchanged_visit(task, response, previous, **links)._replace(prior=previous)
        return visit_of(
            task,
            response,
            Outcome.PAGE,
            digest=digest,
            shell=found.shell,
            login_form=login_form,
            signature=signature,
            **links,
        )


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
