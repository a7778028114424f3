"""Snapshots of the crawl's state."""

import random
from dataclasses import FrozenInstanceError

import pytest

from checkpoint import Event, EventKind, fingerprint
from crawler.policy.crawl_state import CrawlState

HOSTS = [f"{name}.test{port}" for name in ("a", "www.a", "b", "c.b") for port in ("", ":81")]
URLS = [f"http://{host}/{path}" for host in HOSTS for path in ("", "docs/", "blog/post")]


def random_event(rng):
    rules = {"scope": rng.choice(["host", "path", "domain"]), "exclude": rng.choice([[], ["/blog/*"]])}
    seeds = {"urls": rng.sample(URLS, 2), "guessed": [], "trusted": rng.random() < 0.5}
    return rng.choice(
        [
            *[(EventKind.SEEDS, seeds)] * 2,
            *[(EventKind.WIDEN, {"moves": [[fingerprint(rng.choice(URLS)), rng.choice(URLS)]]})] * 3,
            (EventKind.UNSEED, {"urls": rng.sample(URLS, 4)}),
            (EventKind.SETTINGS, {"instance": 0, "declared": rules, "changed": [rng.choice(list(rules))]}),
            (rng.choice([EventKind.BLOCK, EventKind.UNBLOCK]), {"site": rng.choice(HOSTS)}),
            (rng.choice([EventKind.PAUSE, EventKind.RESUME, EventKind.REBUILD]), {}),
            (rng.choice([EventKind.JOINED, EventKind.RETIRED]), {"instance": rng.randrange(3), "count": 3}),
        ]
    )


def decisions(state):
    by_url = [(state.scope.reject_reason(url, 1), state.blocked.covers_url(url)) for url in URLS]
    versions = state.edition, state.operator_version, state.rules_version
    return (
        by_url,
        list(map(state.trusts, HOSTS)),
        dict(state.seeds),
        set(state.roster),
        state.paused,
        versions,
    )


@pytest.mark.parametrize("seed", range(60))
def test_the_same_events_give_the_same_state_however_they_arrive_and_leave_earlier_snapshots_alone(seed):
    rng = random.Random(seed)
    events = [Event(number, f"{number:08}", *random_event(rng)) for number in range(1, 41)]
    arrived = sorted(events, key=lambda event: event.time + rng.choice([0, 0, 0, 0, 5]))
    state, snapshots = CrawlState(), []
    for count in [*sorted(rng.sample(range(40), 25)), 40]:
        state = state.after(arrived[:count])
        snapshots.append((state, decisions(CrawlState.of(sorted(arrived[:count])))))
    assert [decisions(snapshot) for snapshot, _ in snapshots] == [expected for _, expected in snapshots]
    assert state.after(arrived) is state
    with pytest.raises(FrozenInstanceError):
        state.paused = True


def test_a_scope_keeps_every_seed_of_a_long_list_that_came_in_parts():
    urls = [f"http://h{number}.test/" for number in range(5000)]
    parts = ({"urls": urls[at : at + 700], "guessed": [], "trusted": True} for at in range(0, 5000, 700))
    events, state = [], CrawlState()
    for number, part in enumerate(parts, 1):
        events.append(Event(number, str(number), EventKind.SEEDS, part))
        state = state.after(events)
    assert all(map(state.scope.covers, urls)) and not state.scope.covers("http://h5000.test/")


def test_a_redirect_within_a_trusted_host_does_not_copy_the_trusted_hosts():
    seed = "http://a.test/old/"
    events = [Event(1, "a", EventKind.SEEDS, {"urls": [seed], "guessed": [], "trusted": True})]
    state = CrawlState.of(events)
    events.append(Event(2, "b", EventKind.WIDEN, {"moves": [[fingerprint(seed), "http://a.test/new/"]]}))
    assert state.after(events)._trusted_hosts is state._trusted_hosts
