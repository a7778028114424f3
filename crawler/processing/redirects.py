"""Redirect handling: the target, cookies along a chain, and hops back into the chain.

An ordinary hop goes through the frontier, where scope, robots.txt and the delay of its target apply. A hop
back would be swallowed there as already seen, so the worker takes it itself, for as long as something
changes.
"""

from checkpoint import fingerprint
from crawler.http.response import Response
from crawler.task import Cookies, CrawlTask
from parser import host_of, resolve

_MAX_WAITING_CHAINS = 2000
_MAX_COOKIES = 50


def location_of(url: str, response: Response) -> str | None:
    """Where a redirect leads, with any tracking and session parameters that the server put there."""
    location = response.headers.get(b"location")
    return resolve(url, location, clean=False) if location else None


def cookies_for(target: str, task: CrawlTask, response: Response) -> Cookies:
    """The cookies of a chain after this hop. They stay on their host, and never go from https to http."""
    if host_of(target) != host_of(task.url) or target.partition(":")[0] < task.url.partition(":")[0]:
        return ()
    cookies = dict(task.cookies)
    for header in response.headers.all(b"set-cookie")[:_MAX_COOKIES]:
        name, equals, value = header.partition(";")[0].partition("=")
        if equals and header.isascii() and header.isprintable():
            cookies[name.strip()] = value.strip()
    return tuple(cookies.items())


def comes_back(task: CrawlTask, target: str) -> bool:
    return fingerprint(target) in (task.fingerprint, *task.chain)


def step_back(task: CrawlTask, target: str, as_written: str, cookies: Cookies) -> CrawlTask | None:
    """The task that takes a hop back, or None if it would only go round again."""
    is_same_url = fingerprint(target) == task.fingerprint
    respelt = is_same_url and as_written != task.target
    if host_of(target) != host_of(task.url) or not (respelt or (cookies and cookies != task.cookies)):
        return None
    step = task._replace(chain=(*task.chain, task.fingerprint), ask_as=as_written, cookies=cookies)
    return step if is_same_url else step._replace(url=target, fingerprint=fingerprint(target), previous=None)


class ChainCookies:
    """Cookies that wait, in memory only, for a redirect's target to come back from the frontier."""

    def __init__(self) -> None:
        self._by_target: dict[int, Cookies] = {}

    def keep(self, target: str, cookies: Cookies) -> None:
        if cookies:
            self._by_target[fingerprint(target)] = cookies
            if len(self._by_target) > _MAX_WAITING_CHAINS:
                del self._by_target[next(iter(self._by_target))]

    def take(self, task: CrawlTask) -> Cookies:
        return self._by_target.pop(task.fingerprint, task.cookies)
