"""The visit of a response that was meant for the browser."""

from checkpoint import Outcome, Visit
from checkpoint.log.outcome import HAS_PAGE
from crawler.http.response import Rendering
from crawler.task import CrawlTask


def amended(visit: Visit, task: CrawlTask, rendering: Rendering) -> Visit:
    """`visit` is what the body alone would give. Its links stay, as the link filter has seen them."""
    if rendering.outcome is not None:
        visit = visit._replace(prior=task.previous or ())
    if rendering.outcome is not None and visit.outcome is Outcome.PAGE:
        return visit._replace(
            outcome=rendering.outcome, detail=rendering.detail, digest=b"", signature=b"", shell=False
        )
    if rendering.served:
        visit = visit._replace(rendered=True)
    if visit.outcome not in HAS_PAGE:
        return visit
    shell = rendering.is_blank if rendering.served else visit.shell
    return visit._replace(
        detail=rendering.detail, shell=shell, is_partial=rendering.is_partial, assets=rendering.fetched
    )
