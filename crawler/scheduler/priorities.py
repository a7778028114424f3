"""Best-first order within a host. Claimed tasks go back to the frontier when a better link turns up."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from math import inf

from crawler.policy.shapes import queue_of
from crawler.scheduler.hosts import Host
from crawler.task import CrawlTask, pack_extra
from frontier import CommitRequest, FrontierUpdate
from frontier.entries import with_priority
from parser import host_of

_REFILL_WHEN_OUTRANKED = 16  # the next page may well outrank these too


def _rank_of(task: CrawlTask) -> float:
    """As in the frontier, what the hooks have not seen goes first. So does a task that is under way."""
    is_under_way = task.failures or task.ask_as or task.held_back
    return inf if task.priority is None or is_under_way else task.priority


class PriorityOrder:
    def __init__(self, held: Mapping[str, Host]) -> None:
        self._held = held
        self._best: dict[str, float] = {}  # by host: the highest priority that the next commit brings
        self._returned = FrontierUpdate()

    def note(self, priorities: Iterable[tuple[str, float]]) -> None:
        """These URLs will be queued by the next commit."""
        for url, priority in priorities:
            if priority > self._best.get(host := host_of(url), -inf):
                self._best[host] = priority

    def is_outranked(self, host: Host, task: CrawlTask) -> bool:
        return _rank_of(task) < self._best.get(host.name, -inf)

    def put_back(self, host: Host, task: CrawlTask) -> None:
        assert task.priority is not None
        extra = pack_extra(task.kind, task.chain, task.previous or (), task.is_exempt)
        entry = task.url, task.depth, task.referrer, with_priority(task.priority, extra)
        self._returned.link(task.fingerprint, *entry, queue_of(task.url))
        self.note([(task.url, task.priority)])
        host.queue.backlog += 1

    def sort(self, host: Host) -> None:
        """After a claim, which may bring what other workers have found."""
        host.queue.tasks = deque(sorted(host.queue.tasks, key=_rank_of, reverse=True))

    def commit_request(self, usual: Callable[[], CommitRequest]) -> CommitRequest:
        for host in filter(None, map(self._held.get, self._best)):
            self.sort(host)
            while host.queue.tasks and self.is_outranked(host, host.queue.tasks[-1]):
                self.put_back(host, host.queue.tasks.pop())
        request = usual()
        for name in self._returned.links.keys() & request.refill.keys():
            if not self._held[name].queue.is_draining:
                request.refill[name] = min(request.refill[name], _REFILL_WHEN_OUTRANKED)
        request.put_back, self._returned, self._best = self._returned, FrontierUpdate(), {}
        return request
