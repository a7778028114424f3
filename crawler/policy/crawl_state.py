"""The crawl's state: an immutable snapshot, folded from the events of the control log."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType

from checkpoint import Blocklist, Event, EventKind, fingerprint
from checkpoint.log.refresh_selection import RefreshSelection
from crawler.lanes import host_of_queue
from crawler.policy.coverage import Coverage
from crawler.policy.scope import Scope, domain_of
from crawler.settings import CrawlRules
from frontier import shard_of
from parser import host_of, hostname_of, without_www

#: A seed's fingerprint, and the URL outside the scope that it redirects to.
ScopeExtension = tuple[int, str]

_FRONTIER_FORMAT = 2  # in every edition's name: a release that changes the keys rebuilds them from the logs
_OF_SEEDS = {EventKind.SEEDS, EventKind.UNSEED}
_OF_BLOCKS = {EventKind.BLOCK, EventKind.UNBLOCK}
_BY_OPERATOR = {*_OF_SEEDS, *_OF_BLOCKS, EventKind.SETTINGS, EventKind.RETRY}


@dataclass(frozen=True, repr=False)
class CrawlState:
    """Seeds, rules, blocks, the roster and the generation. All who hold the same events agree on them."""

    seeds: Mapping[str, bool] = field(default_factory=dict)  # whether the operator gave it
    guessed: frozenset[str] = frozenset()  # seeds typed without a scheme
    rules: CrawlRules = field(default_factory=CrawlRules)
    declared: Mapping[int, Mapping[str, object]] = field(default_factory=dict)  # each instance's last rules
    scope: Scope = field(default_factory=lambda: Scope.of(CrawlRules()))
    scope_extensions: tuple[ScopeExtension, ...] = ()
    blocked: Blocklist = field(default_factory=Blocklist)
    roster: frozenset[int] = frozenset()  # instances that have joined and are not retired
    retired: frozenset[int] = frozenset()
    count: int = 1
    paused: bool = False
    generation: int = 1
    coverage: Coverage = field(default_factory=Coverage)
    was_redealt: bool = False  # so a site's earlier visits may lie with another instance than its owner
    losses: int = 0  # times that records were lost, to damage or with an instance
    finishes: tuple[Event, ...] = ()
    retries: Mapping[str, Sequence[str]] = field(default_factory=dict)  # open ones: their sites, by event id
    operator_version: int = 0  # these grow with each change, to tell whether there was one
    rules_version: int = 0
    cuts_version: int = 0  # only with a change of the rules on links, after which cuts are counted afresh
    hooks_stamp: str = (
        ""  # names the last change of the hooks or of `no_keep`, in the visits that they decide
    )
    _rebuilds: tuple[str, ...] = ("0",)
    _trusted_hosts: frozenset[str] = frozenset()
    _seeds_by_fingerprint: Mapping[int, str] = field(default_factory=dict)  # removed ones too
    _has_narrowed: bool = False
    _event_count: int = 0
    _latest: float = 0.0

    @classmethod
    def of(cls, events: Sequence[Event]) -> "CrawlState":
        return cls().after(events)

    def after(self, events: Sequence[Event]) -> "CrawlState":
        """The state after a control log's `events`, which start with those that made this one."""
        if not (fresh := sorted(events[self._event_count :])):
            return self
        ordered = [event for event in fresh if event.kind is not EventKind.WIDEN]  # the others commute
        widens = [event for event in fresh if event.kind is EventKind.WIDEN]
        if self._event_count and ordered and ordered[0].time <= self._latest:
            return self.of(events)
        state = self
        for event in ordered:
            state = state._after_event(event)
        kinds = {event.kind for event in ordered}
        by_operator = sum(event.kind in _BY_OPERATOR for event in ordered)
        moves = [(seed, url) for event in widens for seed, url in event.data["moves"]]
        state = replace(
            state,
            scope_extensions=(*self.scope_extensions, *moves),
            blocked=Blocklist.of(events) if kinds & _OF_BLOCKS else self.blocked,
            operator_version=self.operator_version + by_operator,
            rules_version=self.rules_version + by_operator + len(widens),
            _event_count=self._event_count + len(fresh),
            _latest=ordered[-1].time if ordered else self._latest,
        )
        if kinds & _OF_SEEDS:
            state = state._with_seeds(ordered)
        has_shrunk = False
        if (self._has_narrowed and moves) or any(map(_narrows, ordered)):  # then their order matters
            extensions = _standing_extensions(events)
            has_shrunk = extensions != state.scope_extensions
            state = replace(state, scope_extensions=extensions, _has_narrowed=True)
        if has_shrunk or kinds & {EventKind.UNSEED, EventKind.SETTINGS}:
            state = replace(state, scope=Scope.of(state.rules), _trusted_hosts=frozenset())
            return state._with_scope(list(state.seeds), state.scope_extensions)
        added = [url for event in ordered if event.kind is EventKind.SEEDS for url in event.data["urls"]]
        return state._with_scope(added, state.scope_extensions if added else moves)

    @property
    def edition(self) -> str:
        """Names the frontier that fits this state. With a new name it is built afresh from the logs."""
        return f"g{self.generation}.{self._rebuilds[-1]}.{_FRONTIER_FORMAT}"

    @property
    def instances(self) -> list[int]:
        """Those among which the shards are dealt."""
        return [instance for instance in range(self.count) if instance not in self.retired]

    @property
    def finished(self) -> bool:
        """Whether this generation has come to its end at least once."""
        return any(event.data["number"] == self.generation for event in self.finishes)

    @cached_property
    def known_pages_first(self) -> bool:
        """Whether new links wait until the revisits are done.

        Under a page limit, the crawl's or a site's, they would take the places of stored pages.
        """
        return self.awaits_all_revisits or (self.generation > 1 and self.rules.site_budget is not None)

    @property
    def awaits_all_revisits(self) -> bool:
        """Whether a site's new links wait for the revisits of other sites too.

        All sites share `max_pages`, and a partial refresh must first know which pages it leaves out.
        """
        return self.coverage.selection.is_partial or (
            self.generation > 1 and self.rules.max_pages is not None
        )

    def supersedes(self, edition: str) -> bool:
        """Whether a frontier is of no more use. One that this state has not heard of may be newer."""
        generation, rebuild, *_ = edition.split(".")
        return (
            edition != self.edition and int(generation[1:]) <= self.generation and rebuild in self._rebuilds
        )

    def site_of(self, host: str) -> str:
        """What shares a delay and a page budget."""
        return domain_of(host) if self.rules.scope == "web" else without_www(host)

    def shard_of(self, queue: str) -> int:
        """Of a host, or of one of its lanes."""
        host = host_of_queue(queue)
        return shard_of(domain_of(host) if self.rules.scope in ("domain", "web") else without_www(host))

    def trusts(self, host: str) -> bool:
        """Whether the operator named this host, with or without www. Only then may its address be private."""
        return without_www(host) in self._trusted_hosts

    def was_seed(self, url_fingerprint: int) -> bool:
        """Whether a URL is a seed that has been removed."""
        url = self._seeds_by_fingerprint.get(url_fingerprint)
        return url is not None and url not in self.seeds

    def seed_with(self, url_fingerprint: int) -> str | None:
        url = self._seeds_by_fingerprint.get(url_fingerprint)
        return url if url in self.seeds else None

    def _after_event(self, event: Event) -> "CrawlState":
        data, rebuilds = event.data, (*self._rebuilds, event.id[:8])
        match event.kind:
            case EventKind.SETTINGS:
                changes = {name: data["declared"][name] for name in data["changed"]}
                changes |= {name: tuple(value) for name, value in changes.items() if isinstance(value, list)}
                rules = replace(self.rules, **changes)
                # Sites, and so shards, are drawn alike only under these two scopes.
                if rules.scope == self.rules.scope or {rules.scope, self.rules.scope} == {"path", "host"}:
                    rebuilds = self._rebuilds
                is_redealt = self.was_redealt or (rebuilds != self._rebuilds and len(self.roster) > 1)
                stamp = self.hooks_stamp
                if (rules.hooks, rules.no_keep) != (self.rules.hooks, self.rules.no_keep):
                    stamp = event.id[:8]  # their answers are in the queues, so those are built afresh
                    rebuilds = (*self._rebuilds, stamp)
                declared = {**self.declared, data["instance"]: data["declared"]}
                state = replace(self, rules=rules, declared=declared, hooks_stamp=stamp, _rebuilds=rebuilds)
                has_changed = rules.on_links != self.rules.on_links
                return replace(state, cuts_version=self.cuts_version + has_changed, was_redealt=is_redealt)
            case EventKind.JOINED:
                one = {data["instance"]}
                deals_anew = bool(self.roster) and (data["count"] != self.count or one <= self.retired)
                state = replace(
                    self, roster=self.roster | one, retired=self.retired - one, count=data["count"]
                )
                return replace(state, was_redealt=self.was_redealt or deals_anew)
            case EventKind.RETIRED:
                one = {data["instance"]}
                state = replace(self, roster=self.roster - one, retired=self.retired | one, was_redealt=True)
                return replace(state, losses=self.losses + 1, _rebuilds=rebuilds)
            case EventKind.REBUILD:
                return replace(self, losses=self.losses + 1, _rebuilds=rebuilds)
            case EventKind.PAUSE | EventKind.RESUME:
                return replace(self, paused=event.kind is EventKind.PAUSE)
            case EventKind.GENERATION if data["number"] > self.generation:  # of two, the first counts
                coverage = self.coverage.after_refresh(data["number"], RefreshSelection.of(event))
                return replace(self._covering(coverage, rebuilds), generation=data["number"])
            case EventKind.CONTINUE if data["generation"] == self.generation:
                return self._covering(replace(self.coverage, is_continued=True), rebuilds)
            case EventKind.FINISHED:
                done = data.get("retries", ())
                retries = {key: sites for key, sites in self.retries.items() if key not in done}
                return replace(self, finishes=(*self.finishes, event), retries=retries)
            case EventKind.RETRY:
                state = self._covering(self.coverage.after_retry(data["sites"]), rebuilds)
                return replace(state, retries={**self.retries, event.id: data["sites"]})
        return self

    def _covering(self, coverage: Coverage, rebuilds: tuple[str, ...]) -> "CrawlState":
        """A partial refresh marks what it leaves out as seen, so another part needs a new edition."""
        is_new_part = coverage != self.coverage and coverage.selection.is_partial
        return replace(self, coverage=coverage, _rebuilds=rebuilds if is_new_part else self._rebuilds)

    def _with_seeds(self, events: Iterable[Event]) -> "CrawlState":
        seeds, known, guessed = dict(self.seeds), dict(self._seeds_by_fingerprint), set(self.guessed)
        for _, _, kind, data in events:
            if kind is EventKind.SEEDS:
                guessed.update(data["guessed"])
                seeds |= {url: data["trusted"] or seeds.get(url, False) for url in data["urls"]}
                known |= {fingerprint(url): url for url in data["urls"]}
            elif kind is EventKind.UNSEED:
                for url in data["urls"]:
                    seeds.pop(url, None)
        frozen = MappingProxyType(seeds)
        return replace(self, seeds=frozen, guessed=frozenset(guessed), _seeds_by_fingerprint=known)

    def _with_scope(self, seeds: Sequence[str], extensions: Iterable[ScopeExtension]) -> "CrawlState":
        """Take in seeds, and the places that seeds redirect to. Another port of a trusted host is trusted."""
        moves = [(seed, url) for key, url in extensions if (seed := self.seed_with(key))]
        trusted = {without_www(host_of(seed)) for seed in seeds if self.seeds[seed]} | {
            without_www(host_of(url))
            for seed, url in moves
            if self.seeds[seed] and hostname_of(host_of(seed)) == hostname_of(host_of(url))
        }
        known = self._trusted_hosts  # perhaps a million, so copied only for a new one
        return replace(
            self,
            scope=self.scope.extended([*seeds, *(url for _, url in moves)]),
            _trusted_hosts=known if trusted <= known else known | trusted,
        )


def _narrows(event: Event) -> bool:
    return event.kind is EventKind.NARROW or (
        event.kind is EventKind.UNSEED and bool(event.data.get("targets"))
    )


def _standing_extensions(events: Iterable[Event]) -> tuple[ScopeExtension, ...]:
    """Those whose redirect has not ended since, and whose target the operator has never removed."""
    standing: dict[ScopeExtension, None] = {}
    removed: set[str] = set()
    for _, _, kind, data in sorted(events):
        if kind is EventKind.WIDEN:
            standing |= dict.fromkeys((seed, url) for seed, url in data["moves"])
        elif kind is EventKind.NARROW:
            for seed, url in data["moves"]:
                standing.pop((seed, url), None)
        elif kind is EventKind.UNSEED:
            removed.update(data.get("targets", ()))
    return tuple(extension for extension in standing if extension[1] not in removed)
