"""From what an operator asks for to the selection of a refresh."""

import time
from collections.abc import Iterable

import checkpoint
from checkpoint.log.refresh_selection import DueAt, RefreshSelection
from crawler.policy.crawl_state import CrawlState
from parser import host_of, without_www
from seine.errors import BadInput
from seine.folder import Folder
from seine.settings import load_settings
from seine.settings.seeds import parse_seed
from seine.shared_state import state_of

MAX_SITES = 1000  # they travel in one event
_DAY_S = 86_400


def selection_of(folder: Folder, texts: Iterable[str] = (), due: bool = False) -> RefreshSelection:
    """With no site it is everything. Raises BadInput for one that the crawl cannot refresh."""
    seeds = list(map(parse_seed, texts))
    if with_path := [seed.url for seed in seeds if not seed.is_whole_site]:
        raise BadInput(f"{with_path[0]} is not a whole site: name only its host")
    sites = frozenset(without_www(host_of(seed.url)) for seed in seeds)
    if len(sites) > MAX_SITES:
        raise BadInput(f"a refresh can name {MAX_SITES:,} sites at most; without any it takes them all")
    if sites:
        state = state_of(folder)
        for site in sorted(sites):
            if state.blocked.covers_host(site):
                raise BadInput(f"{site} is blocked: `seine unblock` lifts that")
            if not _is_known(folder, state, site):
                raise BadInput(f"{site} is not part of this crawl: `seine add` adds a seed")
    return RefreshSelection(
        sites, DueAt(time.time(), load_settings(folder).max_interval * _DAY_S) if due else None
    )


def _is_known(folder: Folder, state: CrawlState, site: str) -> bool:
    """A site that has left the scope can be refreshed too, which is how its pages go."""
    if any(state.scope.covers(f"http://{host}/", any_path=True) for host in (site, f"www.{site}")):
        return True
    with checkpoint.Catalog([folder.pages]) as catalog:
        return bool(catalog.rows("SELECT 1 FROM urls WHERE host IN (?1, 'www.' || ?1) LIMIT 1", site))
