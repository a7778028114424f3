"""Stubs: what compaction leaves of a superseded visit."""

from checkpoint.catalog.current import Catalog
from checkpoint.log.identity import fingerprint
from checkpoint.log.outcome import Outcome
from checkpoint.log.records import Visit


def link_stub(catalog: Catalog, visit: Visit) -> Visit:
    """With its links to URLs that no visit has decided, of which it may hold the only mention."""

    def is_open(url: str) -> bool:
        return not catalog.rows("SELECT 1 FROM urls WHERE fingerprint = ? AND decided", fingerprint(url))

    links, cuts = list(filter(is_open, visit.links)), [cut for cut in visit.cuts if is_open(cut[0])]
    return Visit(*visit[:2], Outcome.SUPERSEDED, visit.time, visit.depth, links=links, cuts=cuts)
