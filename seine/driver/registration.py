"""Instance registration: join a crawl, or be refused before anything has changed."""

import os
import secrets
import socket
import time
from dataclasses import asdict
from hashlib import sha256

from checkpoint import ControlLog, Event, EventKind, segments_in
from checkpoint.log.refresh_selection import RefreshSelection
from crawler.policy.crawl_state import CrawlState
from crawler.policy.leftovers import finish_of
from crawler.recovery.control_sync import ControlLogSync
from crawler.settings import CrawlRules
from frontier import Membership, Registration
from seine.driver.config import CrawlConfig
from seine.errors import BadInput
from seine.settings.load import flag_of
from seine.terminal import log

_SCOPE_RULES = ("scope", "include", "exclude", "no_keep", "hooks")


def new_registration(config: CrawlConfig) -> Registration:
    host_name = socket.gethostname()
    machine = sha256(os.fsencode(f"{host_name}\0{config.folder.root.resolve()}")).hexdigest()[:16]
    instance = config.instance
    return Registration(
        instance.id, instance.of, config.settings.workers, machine, host_name, secrets.token_hex(6)
    )


def refusal(me: Registration, other: Registration) -> BadInput:
    if other.instance == me.instance:
        advice = "give this one another instanceId" if me.count > 1 else "give this crawl another --name"
        return BadInput(
            f"instance {me.instance} of this crawl is already live on {other.host_name}: {advice}"
        )
    return BadInput(
        f"numInstances is {me.count} here, but {other.count} at instance {other.instance} on "
        f"{other.host_name}: stop all instances before you change it"
    )


def register_instance(
    config: CrawlConfig, sync: ControlLogSync, me: Registration, refresh: RefreshSelection | None
) -> None:
    sync.connection.check_server()
    _register(sync.membership, me, is_alone=not config.settings.redis)
    try:
        declared, changed = _check_agreement(config, sync, me)
    except BadInput:
        sync.membership.register(me, for_s=0)
        raise
    control, state = sync.control, sync.catch_up()
    if changed or me.instance not in state.declared:
        control.record(EventKind.SETTINGS, instance=me.instance, declared=declared, changed=changed)
    if me.instance not in state.roster or me.count != state.count:
        control.record(EventKind.JOINED, instance=me.instance, count=me.count)
    _choose_generation(control, state, me.instance, refresh)
    for name, value in asdict(sync.catch_up().rules).items():
        if value != getattr(config.rules, name):
            log.warning(f"{flag_of(name)} is {value}, as another instance set it for the whole crawl")


def _choose_generation(
    control: ControlLog, state: CrawlState, instance: int, refresh: RefreshSelection | None
) -> None:
    """Begin the next, or go on with the present one. A run that is owed to a retry does no more than that."""
    if refresh is None:
        if not (state.coverage.takes_backlog or state.retries) and finish_of(
            state, state.generation, instance
        ):
            control.record(EventKind.CONTINUE, generation=state.generation)
    elif state.finished:
        control.record(EventKind.GENERATION, number=state.generation + 1, **refresh.as_data())
    elif refresh.sites != state.coverage.selection.sites:
        log.warning("What is under way must end first, so this run goes on with it. Then refresh again.")


def _register(roster: Membership, me: Registration, is_alone: bool) -> None:
    """A rival that is renewing its registration is live. One that is not was killed, and will soon expire."""
    first_seen: Registration | None = None
    while rival := roster.register(me):
        if is_alone:  # the snapshot came with a moved or copied folder
            roster.register(rival, for_s=0)
            continue
        first_seen = first_seen or rival
        if rival.expires_ms != first_seen.expires_ms:
            raise refusal(me, rival)
        time.sleep(0.2)


def _as_declared(rules: CrawlRules) -> dict[str, object]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(rules).items()}


def _check_agreement(
    config: CrawlConfig, sync: ControlLogSync, me: Registration
) -> tuple[dict[str, object], list[str]]:
    """Returns this instance's rules, and the names of those that it changes for the whole crawl.

    Only what was changed here since the last start counts, so a restart never undoes another's change.
    """
    local, remote_ids = sync.control, sync.membership.event_ids()
    unknown = [Event.unpacked(event) for event in sync.membership.events(remote_ids - local.ids)]
    if unknown and not remote_ids & local.ids:
        theirs = CrawlState.of(unknown)
        if me.instance in theirs.roster and not sync.state.seeds.keys() <= theirs.seeds.keys():
            raise BadInput(
                f"this Redis holds another crawl named {config.settings.name!r}: choose a new --name"
            )
    state = CrawlState.of([*local.events, *unknown]) if unknown else sync.state
    if me.instance in state.retired and any(
        each.instance == me.instance for each in segments_in([config.folder.pages])
    ):
        raise BadInput(
            f"instance {me.instance} was retired: to bring the id back, start it in an empty folder"
        )
    if not state.seeds:
        raise BadInput("no seeds: give a URL, or a list with --seeds")
    declared, agreed = _as_declared(config.rules), _as_declared(state.rules)
    before = {**_as_declared(CrawlRules()), **state.declared.get(me.instance, {})}
    changed = [name for name in declared if declared[name] != before[name]]
    others_live = any(
        live and each != me.instance for each, (_, live) in sync.membership.registrations().items()
    )
    is_newcomer = me.instance not in state.declared
    for name in _SCOPE_RULES:
        may_change = name in changed and not (others_live or is_newcomer)
        if declared[name] != agreed[name] and state.declared.keys() - {me.instance} and not may_change:
            raise BadInput(
                f"{flag_of(name)} is {declared[name] or 'empty'} here, but {agreed[name] or 'empty'} for "
                "the other instances: use the same, or stop them all before you change it"
            )
    return declared, changed
