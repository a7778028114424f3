"""A crawl in words: its opening line, its progress, its closing summary, and `seine status`."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from seine.terminal import count, duration

if TYPE_CHECKING:
    from crawler import CrawlState
    from seine.driver.config import CrawlConfig

Status = dict[str, Any]

_LONG_S = 30
_LEFT = {
    "failing": "on hosts that fail; the same command tries them again",
    "limit": "over --max-pages-per-host; raise it to go on",
    "blocked": "on blocked sites",
}


def opening(config: "CrawlConfig", state: "CrawlState") -> str:
    seeds = next(iter(state.seeds)) if len(state.seeds) == 1 else count(len(state.seeds), "seed")
    verb = f"Refreshing (generation {state.generation})" if state.generation > 1 else "Crawling"
    place = f" as instance {config.instance.id} of {config.instance.of}" if config.instance.of > 1 else ""
    return (
        f"{verb} {seeds} into {config.folder.root}{place}. Scope: {state.rules.scope} (change with --scope). "
        f"Delay: {config.crawl.delay_s:g} s between requests to a host (change with --delay)."
    )


def progress(status: Status) -> str:
    parts = []
    if "pages" in status:
        parts = [count(status["pages"], "page"), f"{status['queued']:,} queued"]
        parts += [f"{status['rate']:,.{1 if status['rate'] < 10 else 0}f} a second"] if status["rate"] else []
        parts += [f"at least {duration(status['eta_s'])} left"] if status.get("eta_s") else []
        parts += [count(status["errors"], "error")]
    return ", ".join([*parts, f"waiting for {status['waiting']}"] if status["waiting"] else parts)


def slow_host(host: Status) -> str:
    """A notice, if a host's own Crawl-delay makes the crawl long."""
    seconds = max(host["queued"], 1) * host["delay_s"]
    if host["why"] != "Crawl-delay" or seconds < _LONG_S:
        return ""
    return (
        f"{host['host']} asks for {host['delay_s']:g} s between requests (Crawl-delay), so its "
        f"{count(host['queued'], 'queued URL')} will take at least {duration(seconds)}"
    )


def closing(status: Status) -> Iterator[str]:
    pages = count(status["pages"], "page")
    if status["no_pages"] is not None:
        yield "The crawl holds no page."
        yield from (f"  {reason}" for reason in status["no_pages"])
    elif status["did_work"] or status["parked"] or len(status["instances"]) > 1:
        yield f"Finished in {duration(status['took_s'])}: {pages}."
    else:
        yield f"This crawl is already finished: {pages}. --refresh visits them again."
    yield from _accounts(status)


def _accounts(status: Status) -> Iterator[str]:
    """Everything that was fetched or left out."""
    meanings = status["meanings"]
    for name, urls in status["outcomes"].items():
        yield f"{urls:>10,}  {name}: {meanings[name]}"
    if status["shells"]:
        yield f"{status['shells']:>10,}  of the pages are only JavaScript shells, with no text to index"
    for rule, urls in status["cuts"].items():
        yield f"{urls:>10,}  not followed: {meanings[rule]}"
    if not status.get("finished"):
        return
    for reason, urls in status["left"].items():
        yield f"{urls:>10,}  left {_LEFT[reason]}"
    if (over_limit := status["queued"] - sum(status["left"].values())) > 0:
        yield f"{over_limit:>10,}  left at --max-pages {status['max_pages']}; raise it to go on"
    for host in status["parked"]:
        yield f"  {host['host']}: {host['reason']} ({count(host['queued'], 'URL')} left)"
    if status["set_aside"]:
        yield "The same command tries failed URLs again. `seine why URL` explains one."
    if refresh := status["refresh"]:
        yield "Refresh: {added:,} added, {changed:,} changed, {removed:,} removed.".format(**refresh)
        if refresh["failed"]:
            hosts = ", ".join(refresh["failed"][:10])
            yield f"Could not refresh {hosts}: {count(refresh['kept'], 'stored page')} kept as before."


def describe(status: Status) -> Iterator[str]:
    """The text of `seine status`."""
    facts = [status["state"]]
    facts += [f"process {status['pid']}"] if status["pid"] else []
    facts += ["under supervisor"] if status["supervised"] else []
    facts += [f"generation {status['generation']}"] if status["generation"] > 1 else []
    yield f"{status['folder']}: {', '.join(facts)}"
    yield progress(status)
    yield from _accounts(status)
    if status["pid"] or len(status["instances"]) > 1:
        for instance in status["instances"]:
            yield from _instance(instance)
    for host in status["slowed"][:5]:
        yield "slowed: {host}, {delay_s:g} s a request ({why}), {queued:,} queued".format(**host)
    for site in status["sites"][:20]:
        when = site["last_good_refresh"]
        last = time.strftime("%F %R", time.localtime(when)) if when else "never"
        yield f"{site['site']}: last good refresh {last}{', failing now' if site['failing'] else ''}"
    if status["blocked"]:
        yield f"blocked: {', '.join(status['blocked'])}"


def _instance(instance: Status) -> Iterator[str]:
    where = f" on {instance['host']}" if instance["host"] else ""
    yield f"instance {instance['id']}{where}: {instance['state']}"
    for worker in instance["workers"]:
        busy = f"fetching from {count(worker['hosts'], 'host')}"
        yield f"  worker {worker['id']}: {'waiting for ' + worker['waiting'] if worker['waiting'] else busy}"
