"""The guess at a /sitemap.xml that robots.txt does not list. Only a sitemap there is of any account."""

import re

from checkpoint import Outcome, UrlKind, fingerprint
from crawler.policy.robots_txt import RobotsRules
from crawler.policy.scope import Scope
from crawler.processing.effects import Effects
from crawler.task import CrawlTask
from parser import host_of, origin_of, resolve, without_www

_PATH = "/sitemap.xml"
_is_named_as_sitemap = re.compile(r"[^?]*sitemap[^?]*\.(?:xml|gz)(?:\?.*)?", re.IGNORECASE).fullmatch


def default_sitemap(scope: Scope, robots: RobotsRules, robots_url: str, depth: int) -> list[str]:
    """Its URL, if it may be asked for. On the open web only the hosts of seeds are worth the request."""
    url = origin_of(robots_url) + _PATH
    is_wanted = scope.covers(url) and not scope.reject_reason(url, depth + 1, is_sitemap=True)
    return [url] if is_wanted and robots.allows(url) and not (depth and scope.mode == "web") else []


def is_guess(task: CrawlTask, robots: RobotsRules) -> bool:
    """Whether a sitemap's task is the guess, or where a redirect took it."""
    origin = origin_of(task.url)
    if not task.chain and task.url != origin + _PATH:
        return False
    if any(resolve(origin, listed) in (task.url, origin + _PATH) for listed in robots.sitemaps):
        return False
    usual = (f"{scheme}://{host}{_PATH}" for scheme in ("http", "https") for host in _twins(host_of(origin)))
    return (task.chain[0] if task.chain else task.fingerprint) in map(fingerprint, usual)


def _twins(host: str) -> tuple[str, str]:
    return without_www(host), f"www.{without_www(host)}"


def without_failure(task: CrawlTask, effects: Effects) -> Effects:
    """Whatever is no sitemap is logged as robots.txt is, apart from the site's pages and errors."""
    if (visit := effects.visit) is None or visit.outcome is Outcome.LISTING or effects.park:
        return effects
    # A page that was queued as a sitemap would not be queued again as itself.
    onward = list(filter(_is_named_as_sitemap, visit.listings if visit.location else ()))
    absent = task.visit(Outcome.NO_SITEMAP, visit.time, visit.status, detail=visit.detail, listings=onward)
    return Effects(absent._replace(kind=UrlKind.ROBOTS, location=visit.location))
