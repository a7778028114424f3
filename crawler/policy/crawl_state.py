"""The state of a crawl that follows from its control events."""

from collections.abc import Sequence
from dataclasses import replace

from checkpoint import Blocklist, Event, EventKind, fingerprint
from crawler.policy.scope import Scope, domain_of
from crawler.settings import CrawlRules
from frontier import shard_of
from parser import host_of, hostname_of

_FRONTIER_FORMAT = 1  # in every edition's name: a release that changes the keys rebuilds them from the logs
_BY_OPERATOR = {EventKind.SEEDS, EventKind.UNSEED, EventKind.SETTINGS, EventKind.BLOCK, EventKind.UNBLOCK}


def _without_www(host: str) -> str:
    return host.removeprefix("www.")


class CrawlState:
    """Seeds, rules, blocks, the roster and the generation. All who hold the same events agree on them."""

    def __init__(self, events: Sequence[Event] = ()) -> None:
        self._reset()
        self.update(events)

    def _reset(self) -> None:
        self.seeds: dict[str, bool] = {}  # whether the operator gave it
        self.guessed: set[str] = set()  # seeds typed without a scheme
        self.rules = CrawlRules()
        self.declared: dict[int, dict[str, object]] = {}  # by instance, the rules that it last brought
        self.scope = Scope(self.rules)
        self.scope_extensions: list[tuple[int, str]] = []  # a seed's fingerprint, and where it redirected to
        self.blocked = Blocklist()
        self.roster: set[int] = set()  # instances that have joined and are not retired
        self.retired: set[int] = set()
        self.count = 1
        self.paused = False
        self.generation = 1
        self.finishes: list[Event] = []
        self.operator_version = 0  # these grow with each change, to tell whether there was one
        self.rules_version = 0
        self._rebuilds = ["0"]
        self._trusted_hosts: set[str] = set()
        self._seeds_by_fingerprint: dict[int, str] = {}
        self._known = 0
        self._latest = 0.0

    def update(self, events: Sequence[Event]) -> None:
        """Catch up with a control log's `events`, which have only grown since the last call."""
        fresh = sorted(events[self._known :])
        if any(event.time <= self._latest and event.kind is not EventKind.WIDEN for event in fresh):
            self._reset()
            fresh = sorted(events)
        self._known += len(fresh)
        for event in fresh:
            self._apply(event)
        if any(event.kind in (EventKind.BLOCK, EventKind.UNBLOCK) for event in fresh):
            self.blocked = Blocklist(events)

    @property
    def edition(self) -> str:
        """Names the frontier that fits these orders. With a new name it is built afresh from the logs."""
        return f"g{self.generation}.{self._rebuilds[-1]}.{_FRONTIER_FORMAT}"

    @property
    def instances(self) -> list[int]:
        """Those among which the shards are dealt."""
        return [instance for instance in range(self.count) if instance not in self.retired]

    @property
    def finished(self) -> bool:
        """Whether this generation has come to its end at least once."""
        return any(event.data["number"] == self.generation for event in self.finishes)

    @property
    def known_pages_first(self) -> bool:
        """In a refresh under a page limit, new links wait, or they would take the places of stored pages."""
        return self.generation > 1 and self.rules.max_pages is not None

    def supersedes(self, edition: str) -> bool:
        """Whether a frontier is of no more use. One that these orders have not heard of may be newer."""
        generation, rebuild, *_ = edition.split(".")
        return (
            edition != self.edition and int(generation[1:]) <= self.generation and rebuild in self._rebuilds
        )

    def site_of(self, host: str) -> str:
        """What shares a delay and a page budget. A host and its `www.` are nearly always one server."""
        return domain_of(host) if self.rules.scope == "web" else _without_www(host)

    def shard_of(self, host: str) -> int:
        return shard_of(domain_of(host) if self.rules.scope in ("domain", "web") else _without_www(host))

    def trusts(self, host: str) -> bool:
        """Whether the operator named this host, with or without www. Only then may its address be private."""
        return _without_www(host) in self._trusted_hosts

    def was_seed(self, url_fingerprint: int) -> bool:
        """Whether a URL is a seed that has been removed."""
        url = self._seeds_by_fingerprint.get(url_fingerprint)
        return url is not None and url not in self.seeds

    def widen(self, seed_fingerprint: int, url: str) -> bool:
        """Take in the place that a seed redirects to. False means that it is not a seed, or no longer."""
        seed = self._seeds_by_fingerprint.get(seed_fingerprint, "")
        if seed not in self.seeds:
            return False
        self.scope.add(url)
        if self.seeds[seed] and hostname_of(host_of(seed)) == hostname_of(host_of(url)):  # another port
            self._trusted_hosts.add(_without_www(host_of(url)))
        return True

    def _apply(self, event: Event) -> None:
        data = event.data
        self._latest = max(self._latest, event.time)
        self.operator_version += event.kind in _BY_OPERATOR
        self.rules_version += event.kind in _BY_OPERATOR or event.kind is EventKind.WIDEN
        match event.kind:
            case EventKind.SEEDS:
                self.guessed.update(data["guessed"])
                for url in data["urls"]:
                    self.seeds[url] = data["trusted"] or self.seeds.get(url, False)
                    self._seeds_by_fingerprint[fingerprint(url)] = url
                    self._take_in(url)
            case EventKind.WIDEN:
                self.scope_extensions += [(seed, url) for seed, url in data["moves"] if self.widen(seed, url)]
            case EventKind.UNSEED:
                for url in data["urls"]:
                    self.seeds.pop(url, None)
                self._redraw_scope()
            case EventKind.SETTINGS:
                self.declared[data["instance"]] = data["declared"]
                changes = {name: data["declared"][name] for name in data["changed"]}
                changes |= {name: tuple(value) for name, value in changes.items() if isinstance(value, list)}
                scope, self.rules = self.rules.scope, replace(self.rules, **changes)
                if scope != self.rules.scope and {scope, self.rules.scope} != {"path", "host"}:
                    self._rebuilds.append(event.id[:8])  # sites, and so shards, are drawn differently
                self._redraw_scope()
            case EventKind.JOINED:
                self.roster.add(data["instance"])
                self.retired.discard(data["instance"])
                self.count = data["count"]
            case EventKind.RETIRED:
                self.roster.discard(data["instance"])
                self.retired.add(data["instance"])
                self._rebuilds.append(event.id[:8])
            case EventKind.REBUILD:
                self._rebuilds.append(event.id[:8])
            case EventKind.PAUSE | EventKind.RESUME:
                self.paused = event.kind is EventKind.PAUSE
            case EventKind.GENERATION:
                self.generation = max(self.generation, data["number"])
            case EventKind.FINISHED:
                self.finishes.append(event)

    def _take_in(self, seed: str) -> None:
        self.scope.add(seed)
        if self.seeds[seed]:
            self._trusted_hosts.add(_without_www(host_of(seed)))

    def _redraw_scope(self) -> None:
        self.scope, self._trusted_hosts = Scope(self.rules), set()
        for seed in self.seeds:
            self._take_in(seed)
        for seed_fingerprint, url in self.scope_extensions:
            self.widen(seed_fingerprint, url)
