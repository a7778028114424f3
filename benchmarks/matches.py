"""Checks that two search engines did the same work, without which a comparison of their speed is void."""

from collections.abc import Hashable, Iterable, Set
from statistics import mean

# Not all of it: each engine has its own rules for splitting identifiers, and Seine discounts boilerplate.
_LEAST_SHARE = 0.9


def require_same_matches(matches: Iterable[tuple[Set[Hashable], Set[Hashable]]]) -> float:
    """From both sides' matches for each query, their mean Jaccard similarity. Exits if that is low."""
    share = mean(len(ours & theirs) / len(ours | theirs) for ours, theirs in matches if ours or theirs)
    if share < _LEAST_SHARE:
        raise SystemExit(f"only {share:.1%} of the matches are common to both sides")
    return share


def require_same_output(ours: str, theirs: str) -> None:
    """The timed processes must have written about as many lines."""
    counts = ours.count("\n"), theirs.count("\n")
    if min(counts) <= _LEAST_SHARE * max(counts):
        raise SystemExit(f"one side wrote {counts[0]:,} lines, and the other {counts[1]:,}")
