"""Visit records from a response: any outcome's, a soft 404's, and an unchanged page's."""

from typing import Any

from checkpoint import Outcome, Visit
from crawler.http.response import Response
from crawler.processing.effects import Effects
from crawler.task import CrawlTask, PreviousVisit
from parser import Directives, robots_directives

_NO_DIRECTIVES = Directives(False, False)
_BY_STATUS = dict.fromkeys((401, 403, 407), Outcome.LOGIN) | dict.fromkeys((404, 410), Outcome.GONE)


def directives_of(response: Response) -> Directives:
    tags = response.headers.all(b"x-robots-tag")
    return robots_directives(tags) if tags else _NO_DIRECTIVES


def visit_of(task: CrawlTask, response: Response, outcome: Outcome, detail: str = "", **more: Any) -> Visit:
    return task.visit(outcome, response.time, response.status, response.header_block, detail, **more)


def failed_visit(task: CrawlTask, response: Response) -> Visit:
    """For a status that brings neither content nor a redirect."""
    outcome = _BY_STATUS.get(response.status, Outcome.CLIENT_ERROR)
    return visit_of(task, response, outcome, f"HTTP {response.status}")


def stored_effects(visit: Visit, response: Response) -> Effects:
    if visit.rendered:
        served = response.as_served.body
        return Effects(visit._replace(served_bytes=len(served)), response.body + served)
    if 2 * len(response.served) < len(response.body):  # well compressed, so it is kept as it came
        return Effects(visit._replace(coding=response.coding), response.served)
    return Effects(visit, response.body)


def notice_visit(task: CrawlTask, response: Response, has_noindex: bool) -> Visit:
    """The visit of a soft 404, whose links are not followed. `noindex` on one still withdraws a page."""
    withdraws = task.previous and task.previous.digest and (has_noindex or directives_of(response).noindex)
    outcome = Outcome.NOINDEX if withdraws else Outcome.SOFT_404
    return visit_of(task, response, outcome, retracts=task.retracts)


def unchanged_visit(task: CrawlTask, response: Response, previous: PreviousVisit, **more: Any) -> Visit:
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
    if previous.content_type not in ("", response.content_type):
        # First, as it is the stored page's that counts.
        lines.insert(0, f"Content-Type: {previous.content_type}")
    outcome = Outcome.NOINDEX if previous.noindex else Outcome.UNCHANGED
    response = response._replace(header_block="\n".join(lines))
    more |= {"rendered": previous.rendered, "shell": previous.shell}
    return visit_of(task, response, outcome, digest=previous.digest, login_form=previous.login_form, **more)
