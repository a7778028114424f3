"""The answers that stand until the operator asks for another try, as a site's owner may mend their cause."""

from checkpoint import Outcome, UrlKind, Visit
from checkpoint.log.outcome import FAILURES

_OF_LINKS = frozenset({Outcome.DISALLOWED, Outcome.GONE, Outcome.CLIENT_ERROR})

#: A seed that ends so has given no page and no link.
SEED_FAILURES = (
    FAILURES
    | _OF_LINKS
    | {Outcome.SOFT_404, Outcome.UNREADABLE, Outcome.TOO_LARGE, Outcome.REDIRECT_LOOP, Outcome.UNSUPPORTED}
    | {Outcome.EXCLUDED}
)

#: Every outcome that `is_retriable` can take.
RETRIABLE = SEED_FAILURES - FAILURES | {Outcome.NOINDEX}


def is_seed(visit: Visit) -> bool:
    """Or a place that a seed redirects to."""
    return not visit.depth and visit.kind == UrlKind.PAGE


def is_retriable(visit: Visit, scope: str) -> bool:
    """Each host with such URLs takes more of Redis, so a crawl of the web keeps only its seeds."""
    return visit.outcome in RETRIABLE and (is_seed(visit) or (scope != "web" and visit.outcome in _OF_LINKS))
