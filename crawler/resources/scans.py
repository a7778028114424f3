"""The scan of a page: all of its assets, and all of its links that the crawl does not follow.

Both lists of an HTML page are made whichever flag is on, so that the other needs no second scan. They are
whole, and not only what is new, as exports and compaction learn from them which assets are needed. Only
linked files wait for `--assets`: without it each would be checked, though the crawl has just asked for it.
"""

from collections.abc import Iterable, Sequence

from checkpoint import Outcome, Page, UrlKind, Visit
from checkpoint.log.labels import robots_tags_in
from checkpoint.log.outcome import UNSTORED
from crawler.http.response import Response
from crawler.policy.crawl_state import CrawlState
from crawler.policy.scope import MAX_URL_CHARS, RejectReason
from parser import MediaKind, document_of, media_kind_of, robots_directives
from parser.html.dom.references import Reference, ReferenceDom
from parser.html.links import is_unfinished
from parser.suffixes import UNSURE_SUFFIXES

#: Of the assets of one page or file, and of a page's links to check.
MAX_REFERENCES = 20_000

_NOT_CHECKED = (None, RejectReason.EXCLUDE, RejectReason.TOO_LONG)
_UNSURE_ENDINGS = tuple(f".{suffix}" for suffix in UNSURE_SUFFIXES)


def bounded(urls: Iterable[str]) -> list[str]:
    """As they are requested, so without a route."""
    distinct = dict.fromkeys(document_of(url) for url in urls)
    return [url for url in distinct if len(url) <= MAX_URL_CHARS][:MAX_REFERENCES]


def scan_of(
    state: CrawlState,
    page: Visit,
    file: Page | Response,
    fetched: Sequence[str],
    document_links: Sequence[str],
) -> Visit:
    """`fetched` is what a browser asked for. The assets of a page that is not stored are only checked."""
    scope, content_type, body = state.scope, file.content_type, file.body
    scan = Visit(
        page.url, page.fingerprint, Outcome.SCANNED, page.time, page.depth, page.referrer, UrlKind.SCAN
    )
    scan = scan._replace(digest=page.digest, private=page.private)
    if media_kind_of(content_type, page.url, body) is not MediaKind.HTML:
        wanted = (url for url in document_links if scope.reject_reason(url, 0) is not RejectReason.EXCLUDE)
        return scan._replace(checks=bounded(wanted))
    dom, is_stored = ReferenceDom(body, content_type), page.outcome not in UNSTORED
    references = dom.references(page.url, with_text=not is_stored)
    follows = not robots_directives(robots_tags_in(page.headers)).nofollow

    def is_unfollowed(link: Reference) -> bool:
        reason = scope.reject_reason(link.url, page.depth + 1)
        return reason not in _NOT_CHECKED or not (reason or (follows and link.is_followed))

    def is_download(link: Reference) -> bool:
        """A link that the crawl follows, to a file that by its name will be no page."""
        is_file = media_kind_of("", link.url) is None or link.url.lower().endswith(_UNSURE_ENDINGS)
        return is_file and follows and link.is_followed and not scope.reject_reason(link.url, page.depth + 1)

    assets = [each.url for each in references if each.is_asset]
    checks = [
        each.url for each in references if not each.is_asset and each.url != page.url and is_unfollowed(each)
    ]
    if is_stored:
        downloads = [each.url for each in references if state.rules.assets and is_download(each)]
        return scan._replace(assets=bounded([*assets, *fetched, *downloads]), checks=bounded(checks))
    kept = [each for each in references if len(each.url) <= MAX_URL_CHARS][:MAX_REFERENCES]
    anchors = dom.anchors()  # first, as `is_unfinished` changes the tree
    return scan._replace(
        checks=bounded([*assets, *checks]), unstored=(kept, None if is_unfinished(dom) else anchors)
    )
