"""Budgets: a server's limit on the processor time and the memory of the searches that one thread makes."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Budget(NamedTuple):
    cpu_s: float
    prefix_pages: int  # of all the prefixes of one query; each takes about 50 bytes while it is searched


class OverBudget(Exception):
    """The search was broken off before the step that would have passed the budget."""


class _Spending(threading.local):
    budget: Budget | None = None
    began_s = 0.0


_spending = _Spending()


def within(budget: Budget, job: Callable[[], T]) -> T:
    """Run a job whose searches share the budget. Raises `OverBudget`."""
    _spending.budget, _spending.began_s = budget, time.thread_time()
    try:
        return job()
    finally:
        _spending.budget = None


def has_budget() -> bool:
    return _spending.budget is not None


def check_budget(ahead_s: float = 0.0, prefix_pages: int = 0) -> None:
    """Call it before a step that cannot be broken off, with an estimate of its time."""
    if not (budget := _spending.budget):
        return
    if prefix_pages > budget.prefix_pages:
        raise OverBudget("the query's prefixes match too many pages: type more of each word")
    if time.thread_time() - _spending.began_s + ahead_s > budget.cpu_s:
        raise OverBudget(f"the query would take over {budget.cpu_s:g} s: use fewer or rarer words")
