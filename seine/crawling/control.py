"""Crawl control, running or not. Each command is an event in the control log, which workers watch."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import frontier
from checkpoint import ControlLog, EventKind, Hold, Holds
from checkpoint.atomic import atomic_write
from crawler.policy.crawl_state import CrawlState
from parser import host_of, without_www
from seine.errors import BadInput, Failure
from seine.folder import Folder
from seine.locks import driver_pid
from seine.settings import load_settings
from seine.settings.seeds import Seed, parse_seed
from seine.shared_state import shared_crawl, state_of
from seine.status.store import mark_accepted, mark_unfinished
from seine.terminal import count, log

_SEEDS_PER_EVENT = 10_000


def record_seeds(control: ControlLog, state: CrawlState, seeds: Sequence[Seed], trusted: bool) -> int:
    """Record those that are new, or newly the operator's. Returns how many."""
    new = {
        seed.url: seed
        for seed in seeds
        if seed.url not in state.seeds or (trusted and not state.seeds[seed.url])
    }
    fresh = list(new.values())
    for first in range(0, len(fresh), _SEEDS_PER_EVENT):
        part = fresh[first : first + _SEEDS_PER_EVENT]
        guessed = [seed.url for seed in part if seed.guessed]
        control.record(EventKind.SEEDS, urls=[seed.url for seed in part], guessed=guessed, trusted=trusted)
    return len(fresh)


@contextmanager
def _steering(folder: Folder) -> Iterator[tuple[ControlLog, CrawlState]]:
    """A running driver passes new events on by itself; without one, this does."""
    folder.require_crawl()
    control = ControlLog(folder.pages)
    yield control, CrawlState.of(control.events)
    if driver_pid(folder):
        return
    try:
        with shared_crawl(folder) as sync:
            if sync:
                sync.exchange()
    except frontier.REDIS_ERRORS as error:
        log.warning(f"The other instances cannot be reached now, and hear of this at the next start: {error}")


def add_seeds(folder: Folder, seeds: Sequence[Seed], trusted: bool = True) -> int:
    """Returns how many were new. The others' sites get another try.

    A seed that came over HTTP is not `trusted` with a private address.
    """
    folder.create()
    with _steering(folder) as (control, state):
        added = record_seeds(control, state, seeds, trusted)
        record_retry(control, (seed.url for seed in seeds if seed.url in state.seeds))
    mark_unfinished(folder)
    return added


def _site_of(url: str) -> str:
    return without_www(host_of(url))


def record_retry(control: ControlLog, urls: Iterable[str]) -> None:
    """For the sites of some URLs."""
    sites = sorted(set(map(_site_of, urls)))
    for first in range(0, len(sites), _SEEDS_PER_EVENT):
        control.record(EventKind.RETRY, sites=sites[first : first + _SEEDS_PER_EVENT])


def retry_sites(folder: Folder, texts: Sequence[str]) -> list[str]:
    """Have their robots.txt read again, and their URLs that gave no page asked for. Returns the sites."""
    urls = [parse_seed(text).url for text in texts]
    with _steering(folder) as (control, state):
        for url in urls:
            if state.blocked.covers_url(url):
                raise BadInput(f"{_site_of(url)} is blocked: `seine unblock` lifts that")
            if not state.scope.covers(url, any_path=True):
                raise BadInput(f"{_site_of(url)} is not part of this crawl: `seine add` adds a seed")
        record_retry(control, urls)
    mark_unfinished(folder)
    return list(dict.fromkeys(map(_site_of, urls)))


def remove_site(folder: Folder, text: str) -> int:
    """Remove the seeds on a site, and the places on it that seeds redirect to. Returns how many."""
    site, state = _site_of(parse_seed(text).url), state_of(folder)
    starts = (*state.seeds, *(url for _, url in state.scope_extensions))
    if not (urls := [url for url in dict.fromkeys(starts) if _site_of(url) == site]):
        raise BadInput(f"{site} has no seed; to keep its pages out use `seine block`")
    remove_seeds(folder, urls)
    return len(urls)


def remove_seeds(folder: Folder, texts: Sequence[str]) -> None:
    """A place that a seed redirects to can be removed too, by its URL or its site."""
    with _steering(folder) as (control, state):
        urls, targets = [], []
        for seed in map(parse_seed, texts):
            known = [url for url in seed.spellings if url in state.seeds]
            site = without_www(host_of(seed.url)) if seed.is_whole_site else None
            led_to = [
                url
                for _, url in (() if known else state.scope_extensions)
                if url in seed.spellings or without_www(host_of(url)) == site
            ]
            if not (known or led_to):
                raise BadInput(f"{seed.url} is not a seed; to keep pages out use `seine block` or --exclude")
            urls += known
            targets += led_to
        control.record(EventKind.UNSEED, urls=urls, targets=targets)


def accept_holds(folder: Folder, texts: Sequence[str]) -> list[Hold]:
    """Let what was held back on some sites take effect."""
    sites = dict.fromkeys(_site_of(parse_seed(text).url) for text in texts)
    with _steering(folder) as (control, _):
        active = Holds(control.events).active
        if unknown := [site for site in sites if site not in active]:
            raise BadInput(f"nothing is held for {unknown[0]}; `seine status` lists the sites that are held")
        for site in sites:
            control.record(EventKind.ACCEPT, site=site, since=active[site].since)
    mark_accepted(folder, sites)
    return [active[site] for site in sites]


def acceptance_of(hold: Hold) -> str:
    """What an accepted hold leads to, for the operator."""
    if hold.lost:
        pages = count(hold.lost, "page")
        return f"Accepted {hold.site}. The index drops or replaces {pages} at its next update."
    return f"Accepted {hold.site}. `seine compact` now erases its {count(hold.withdrawn, 'withdrawn page')}."


def set_blocked(folder: Folder, texts: Sequence[str], blocked: bool) -> list[str]:
    """Returns the sites as they are recorded."""
    seeds = list(map(parse_seed, texts))
    if with_path := [seed.url for seed in seeds if not seed.is_whole_site]:
        raise BadInput(f"{with_path[0]} is not a whole site; for a part of one use --exclude")
    sites = [host_of(seed.url) for seed in seeds]
    with _steering(folder) as (control, state):
        if not blocked and (unknown := [site for site in sites if site not in state.blocked.sites]):
            raise BadInput(f"{unknown[0]} is not blocked; `seine status` lists the sites that are")
        for site in sites:
            control.record(EventKind.BLOCK if blocked else EventKind.UNBLOCK, site=site)
    if not blocked:
        mark_unfinished(folder)
    return sites


def set_paused(folder: Folder, paused: bool) -> None:
    with _steering(folder) as (control, _):
        control.record(EventKind.PAUSE if paused else EventKind.RESUME)


def retire(folder: Folder, instance: int, adopt: Path | None) -> None:
    """Give up an instance for good. Unless its folder is adopted, the others fetch its pages again."""
    from seine.driver.config import instance_of

    folder.require_crawl()
    if instance == instance_of(load_settings(folder)).id:
        raise BadInput(f"this is instance {instance}: retire it from one of the others")
    try:
        _require_down(folder, instance)
    except frontier.REDIS_ERRORS as error:
        raise Failure(
            f"without Redis there is no telling whether instance {instance} is live: {error}"
        ) from None
    with _steering(folder) as (control, _):
        if adopt:
            _adopt(Folder.find(adopt), folder, control)
        control.record(EventKind.RETIRED, instance=instance)
    mark_unfinished(folder)


def _require_down(folder: Folder, instance: int) -> None:
    with shared_crawl(folder) as sync:
        if sync is None or instance not in {*sync.catch_up().roster, *sync.state.instances}:
            raise BadInput(f"this crawl has no instance {instance} to retire")
        registration, live = sync.membership.registrations().get(instance, (None, False))
        if registration and live:
            raise BadInput(f"instance {instance} is live on {registration.host_name}: stop it first")


def _adopt(source: Folder, folder: Folder, control: ControlLog) -> None:
    """Copy a folder's log. A segment shows once its .log file is there, so those come last."""
    source.require_crawl()
    theirs = ControlLog(source.pages)
    if not theirs.ids & control.ids:
        raise BadInput(f"{source.root} belongs to another crawl")
    for path in sorted(source.pages.iterdir(), key=lambda path: path.suffix == ".log"):
        target = folder.pages / path.name
        if path != theirs.path and not (target.exists() and target.stat().st_size >= path.stat().st_size):
            with path.open("rb") as original, atomic_write(target, folder.pages / "adopting.draft") as copy:
                shutil.copyfileobj(original, copy)
                copy.flush()
                shutil.copystat(path, copy.name)  # a sealed segment's time shows that it is untouched
    control.merge(theirs.events)
