"""Starting a crawl: check and remember what was asked for, then run the driver."""

import logging
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from checkpoint import ControlLog, EventKind, segments_in
from checkpoint.log.frames import check_version
from checkpoint.log.refresh_selection import RefreshSelection
from crawler.policy.crawl_state import CrawlState
from frontier import REDIS_ERRORS
from frontier.embedded_redis import find_server
from seine.crawling.control import record_retry, record_seeds
from seine.driver.config import crawl_config, with_named_hooks
from seine.driver.run import Driver, unreachable
from seine.errors import BadInput
from seine.folder import Folder
from seine.locks import driver_lock
from seine.privacy import migrate_privacy
from seine.settings import Settings, load_settings, remember
from seine.settings.load import flag_of, without_password
from seine.settings.seed_list import read_seed_list
from seine.settings.seeds import Seed, parse_seed
from seine.shared_state import connect_redis, state_of
from seine.status import summary
from seine.status.store import saved_status
from seine.storage.publishing import Offloader
from seine.terminal import log

_PATH_FLAGS = ("seeds", "instance_file")


def prepare(
    folder: Folder, seeds: Sequence[str], flags: Mapping[str, Any], *, need_seeds: bool = True
) -> Settings:
    """Check seeds, flags, secrets and Redis, and only then remember the seeds and flags in the folder."""
    given = {name: value for name, value in flags.items() if value is not None}
    given |= {name: Path(given[name]).absolute() for name in _PATH_FLAGS if given.get(name, "none") != "none"}
    given = with_named_hooks(folder, given)
    before, settings = load_settings(folder), load_settings(folder, **given)
    control = ControlLog(folder.pages)
    for segment in segments_in([folder.pages]):
        check_version(segment.log_path)
    state = CrawlState.of(control.events)
    named = list(map(parse_seed, seeds))
    new = [*named, *_listed_seeds(settings.seeds, control, "seeds" in given)]
    config = crawl_config(folder, settings, [*_operators_seeds(state), *(seed.url for seed in new)])
    if need_seeds and not (new or state.seeds or config.instance.of > 1):
        lacking = f"{settings.seeds} lists none" if settings.seeds else "give a URL, or a list with --seeds"
        raise BadInput(f"no seeds: {lacking}")
    if settings.redis:
        with connect_redis(folder, settings) as store:
            try:
                store.check_server()
            except REDIS_ERRORS as error:
                raise unreachable(settings.redis, error) from None
    else:
        find_server()
    if settings.store:
        Offloader(folder, settings).check()
    folder.create()
    values = {name: getattr(settings, name) for name in given}
    for name, value in values.items():
        if state.seeds and name != "sites" and (old := getattr(before, name)) != value:
            log.info(f"{flag_of(name)} changes from {_shown(old)} to {_shown(value)}")
    if "sites" in given:
        values["sites"] = {site: settings.sites[site] for site in given["sites"]}
    remember(folder, **values)
    if "hooks" in given:
        from seine.settings.hook_file import remember_hooks

        remember_hooks(folder, config.crawl.hooks)
    record_seeds(control, state, new, trusted=True)
    failed = {seed.url for seed in saved_status(folder).failed_seeds}
    record_retry(control, failed.intersection(seed.url for seed in named))
    return settings


def run_crawl(
    folder: Folder,
    refresh: RefreshSelection | None = None,
    patient: bool = False,
    settings: Settings | None = None,
) -> int:
    """Run the folder's crawl to its end, print its summary, and return the exit code.

    `patient` waits from the start for the network and a shared Redis. `settings` are those from `prepare`, in
    which flags beat variables. SIGTERM or SIGINT ends the crawl in good order, with KeyboardInterrupt.
    """
    with driver_lock(folder), _sigterm_as_interrupt():
        settings = settings or load_settings(folder)
        seeds = _operators_seeds(state_of(folder)) if settings.sites else []
        config = crawl_config(folder, settings, seeds, unattended=patient)
        migrate_privacy(folder)
        logs_in = any(site.has_login for site in config.crawl.sites.values())
        if logs_in and folder.make_private():
            log.info(f"Only you can now open {folder.root}, as it will hold pages from behind a login.")
        try:
            status = Driver(config).run(refresh, patient)
        except KeyboardInterrupt:
            log.info("Stopped. Nothing is lost: the same command goes on from here.")
            raise
        for line in summary.closing(status):
            log.log(logging.WARNING if status.is_failure else logging.INFO, line)
        if settings.store:
            Offloader(folder, settings).push()
    return 1 if status.is_failure else 0


def _operators_seeds(state: CrawlState) -> list[str]:
    return [url for url, trusted in state.seeds.items() if trusted]


def _listed_seeds(path: Path | None, control: ControlLog, named_now: bool) -> list[Seed]:
    """A remembered list is read again for new lines. It does not bring back a seed that was removed."""
    if path is None or (not named_now and control.events and not path.exists()):
        return []
    removals = (event for event in control.events if event.kind is EventKind.UNSEED and not named_now)
    removed = {url for event in removals for url in event.data["urls"]}
    return [seed for seed in read_seed_list(path) if seed.url not in removed]


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    text = " ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
    return without_password(text) or "none"


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
