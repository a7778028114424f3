"""The pages of a prefix and of a site, as lists that the solver reads like any term's postings."""

import can_ada
import numpy as np

from indexer import Index
from indexer.strings import encode
from querier.leaves import unite
from querier.options import MAX_PREFIX_WORDS, QueryError
from querier.planner import NO_PROGRAM, Listing, Planner
from querier.tables import CELL, DOC, OPTIONAL, SOURCE, Batch, Pages

_MAX_HOST_CHARS = 300  # more than DNS allows; Punycode takes time by the square of the length


def prefix_listing(index: Index, pages: Pages, prefix: str, field: int) -> Listing:
    """The live pages with a word that is written with this start, as if all such words were one term."""
    words, lists = index.written(prefix)
    if words > MAX_PREFIX_WORDS:
        raise QueryError(
            f"{words:,} words start with `{prefix}`, and a prefix may stand for "
            f"{MAX_PREFIX_WORDS:,}: type more of the word"
        )
    planner = Planner()
    for postings in lists:
        planner.add(postings, field, OPTIONAL)
    plan, united = planner.plan(NO_PROGRAM, np.zeros((0, 3))), np.zeros((index.size, SOURCE + 1), np.int32)
    unite(plan, pages, Batch.new(), united)
    docs = np.flatnonzero((united[:, CELL] != 0) & index.live)
    rows = united[docs]
    rows[:, DOC] = docs
    return Listing(rows, plan.blocks)


def site_listing(index: Index, host: str | None) -> Listing:
    """The live pages of a site, or of all."""
    if host is None:
        return Listing.of(np.flatnonzero(index.live))
    # A web site is named in ASCII, and a local folder as it is written.
    written = encode(host).decode().lower().rstrip(".")
    encoded = can_ada.idna_encode(written[:_MAX_HOST_CHARS]).decode()
    endings = tuple(f".{name}" for name in (written, encoded) if name)
    chosen = np.array([_is_under(name, endings) for name in index.site_names], np.bool_)
    return Listing.of(np.flatnonzero(chosen[index.sites] & index.live))


def _is_under(name: str, endings: tuple[str, ...]) -> bool:
    """Whether a site is one of these or a subdomain, on any port unless they name one."""
    name = "." + name.lower()
    without_port, _, port = name.rpartition(":")
    return name.endswith(endings) or (port.isdigit() and without_port.endswith(endings))
