"""From an earlier visit to the queue entry of its revisit, with the validators of the current page."""

from checkpoint import Outcome, UrlKind, Visit
from checkpoint.catalog.place import Place
from checkpoint.log.labels import robots_tags_in
from checkpoint.log.outcome import HAS_PAGE
from crawler.policy.crawl_state import CrawlState
from crawler.processing.earlier_pages import bookmark_of
from crawler.task import PreviousVisit, pack_extra
from frontier import QueueEntry


def revisit_of(visit: Visit, page: Place | None, state: CrawlState) -> QueueEntry:
    depth, max_depth = visit.depth, state.rules.max_depth
    if not depth and max_depth is not None and state.was_seed(visit.fingerprint):
        depth = max_depth + 1  # until a link from another page brings it within the limit
    extra = pack_extra(kind_of(visit), (), _previous(visit, page) or (), is_exempt=True)
    return QueueEntry(visit.url, depth, visit.referrer, extra)


def kind_of(visit: Visit) -> int:
    return UrlKind.LISTING if visit.outcome is Outcome.LISTING and visit.depth else visit.kind


def _previous(visit: Visit, page: Place | None) -> PreviousVisit | None:
    if visit.outcome is Outcome.NOINDEX and not visit.header("X-Robots-Tag"):
        # A header can change without the validators, and a page that comes back may have its old date.
        return PreviousVisit(visit.header("ETag"), noindex=True, rendered=visit.rendered, shell=visit.shell)
    if visit.outcome not in HAS_PAGE:
        return None
    if page is None:
        return PreviousVisit(login_form=visit.login_form, rendered=visit.rendered, shell=visit.shell)
    is_sound = not (visit.misdeclared or visit.is_partial)
    return PreviousVisit(
        etag=visit.header("ETag") * is_sound,
        last_modified=visit.header("Last-Modified") * is_sound,
        digest=visit.digest,
        login_form=visit.login_form,
        content_type="" if visit.rendered else visit.header("Content-Type"),
        robots_tags=robots_tags_in(visit.headers),
        bookmark=bookmark_of(page),
        hooks=visit.hooks,
        rendered=visit.rendered,
        shell=visit.shell,
    )
