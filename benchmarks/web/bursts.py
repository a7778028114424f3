"""Judging a rate limit over every window at once, with a leaky bucket."""

from collections.abc import Iterable
from math import inf


def worst_burst_s(times: Iterable[float], rate: float) -> tuple[float, float]:
    """The least B for which no T seconds hold over 1 + rate * (T + B) of the times, and where that is."""
    worst, due = (0.0, 0.0), -inf
    for time in sorted(times):
        worst = max(worst, (due - time, time))
        due = max(due, time) + 1 / rate
    return worst
