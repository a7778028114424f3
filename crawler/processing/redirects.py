"""Redirect handling: the target, and hops back into the chain.

An ordinary hop goes through the frontier, where scope, robots.txt and the delay of its target apply. A hop
back would be swallowed there as already seen, so the worker takes it itself, for as long as something
changes.
"""

from collections import OrderedDict

from checkpoint import fingerprint
from crawler.http.response import Response
from crawler.task import CrawlTask
from parser import host_of, resolve

_REMEMBERED_HOPS = 20_000


def location_of(url: str, response: Response) -> str | None:
    """Where a redirect leads, with any tracking and session parameters that the server put there."""
    location = response.headers.get(b"location")
    if location and "#" in url and "#" not in location:  # it keeps its route (RFC 9110 10.2.2)
        location += url[url.index("#") :]
    return resolve(url, location, clean=False) if location else None


def detour_of(url: str, response: Response) -> str | None:
    """Where a temporary redirect leads."""
    return location_of(url, response) if response.status in (302, 303, 307) else None


def comes_back(task: CrawlTask, target: str) -> bool:
    return fingerprint(target) in (task.fingerprint, *task.chain)


class HopMemory:
    """The URLs that redirected lately, each with the version of the cookie jar that it was asked with."""

    def __init__(self) -> None:
        self._jar_versions: OrderedDict[int, int] = OrderedDict()

    def note(self, task: CrawlTask, response: Response) -> None:
        self._jar_versions[task.fingerprint] = response.jar_versions[0]
        if len(self._jar_versions) > _REMEMBERED_HOPS:
            self._jar_versions.popitem(last=False)

    def step_back(self, task: CrawlTask, response: Response, target: str, written: str) -> CrawlTask | None:
        """The task that takes a hop back, or None if it would only go round again.

        A hop that an earlier owner took is repeated, as the cookies that it set went with that owner.
        """
        is_same_url = (key := fingerprint(target)) == task.fingerprint
        respelt = is_same_url and written != task.target
        has_other_cookies = self._jar_versions.get(key) != response.jar_versions[1]
        if host_of(target) != host_of(task.url) or not (respelt or has_other_cookies):
            return None
        step = task._replace(chain=(*task.chain, task.fingerprint), ask_as=written)
        return step if is_same_url else step._replace(url=target, fingerprint=key, previous=None)
