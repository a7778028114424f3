"""Yield estimation on samples: which shapes bring new text, or links to shapes that do.

Only a page with new links can prolong a trap, so other pages cost nothing, and a finite list of look-alikes
is fetched whole. A trap can spread over many shapes, so a page is also charged to its section, to its host
while that keeps growing new sections, and to its domain if it links to new subdomains.
"""

import re
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from checkpoint import ShapeVerdict, Visit
from crawler.policy.crawl_state import CrawlState
from crawler.policy.novelty import Novelty, SiteMemory
from crawler.policy.sampling import Samplers, SiteSampler
from crawler.policy.scope import domain_of
from crawler.policy.shapes import (
    is_dated,
    is_page_of_whole_list,
    is_past,
    parts_of,
    section_of,
    shape_of,
    turns_page,
)
from crawler.policy.suspensions import TRIAL_SAMPLES, Suspensions
from frontier import FULL_WEIGHT
from parser import Content, host_of, without_www

# What a barren page spends of a budget of 1. The likelier an honest site is to have a long run of such
# pages, the less.
_TRAP_COST = 1 / 100  # a copy, a list that has run out, a path that repeats itself, or an unlikely date
_RECOMBINATION_COST = 1 / 2000  # for each such link, up to the cost above
_SUBDOMAIN_COST = 1 / 400
_PAST_DATE_COST = 1 / 1000
_SERIES_COST = 1 / 10_000  # its number may be all that a page has to say
_HARMFUL_COST = 1 / 500  # a page that costs less leaves its groups alone
_DOUBT = 0.1  # once this is spent, every page that has a part in the budget is a sample

_MAX_LINKS_READ = 200
_ENDS_READ = 2  # links at the start and the end of a list, where the way to its next page is
_BREEDING_LINKS = 2.0  # more recombined links on a page, on average, are an explosion
_LINKS_OF_A_LIST = 3  # with so many to new things, a page is a list of them, whatever filters it offers
_YOUNG_SECTION = 40  # samples
_WIDE_SCOPES = ("domain", "web")
_IS_FIRST_PAGE = re.compile(r"\D[01]/?$").search
_END_OF_MONTH = re.compile(r"\b26\s+27\s+28\b(?!\s+29\s+30\s+31\s+32)")  # in a calendar's grid


class _Sample(NamedTuple):
    visit: Visit
    names: list[str]  # see `_names_of`
    text: Novelty
    novelty: Novelty  # of its text or of the shapes that it links to, whichever is greater
    cost: float  # if it is barren
    is_breeding: bool
    onward: list[str]  # the links that it vouches for, unless it is barren and a copy or suspended


class YieldTracker:
    def __init__(self, log: Callable[[ShapeVerdict], None]) -> None:
        self.suspensions = Suspensions(log)
        self._samplers = Samplers()
        self.reads_leaves = False  # until then, a page without new links need not be observed

    def restore(self, suspended: Sequence[str]) -> None:
        """Go on with the suspensions of an earlier lease. What its samples held is learnt again."""
        self.suspensions.restore(suspended)
        self.reads_leaves |= bool(suspended)

    def suspended_as(self, state: CrawlState, url: str, is_new_host: bool, now: float) -> str:
        """The shape or group under which a URL is to be set aside, or "" to fetch it."""
        names = _names_of(url, now)
        if is_page_of_whole_list(url):
            names = names[:1]  # it may be the only way to its entries, so it does not end with the filters
        if is_new_host and (wildcard := _wildcard_of(state, host_of(url))) in self.suspensions.suspended:
            names = [wildcard]
        under = self.suspensions.covering(names)
        return under if under and self.suspensions.sets_aside(names[0], under) else ""

    def is_ending(self, url: str) -> bool:
        """Whether a URL's shape or section has lost turns for being barren."""
        host, shape, known = host_of(url), shape_of(url), self.suspensions.shapes
        names = host + shape, host + section_of(shape)
        return any(name in known and known[name].weight < FULL_WEIGHT for name in names)

    def observe(
        self,
        state: CrawlState,
        visit: Visit,
        links: Sequence[str],
        weight: float,
        read: Callable[[], Content],
    ) -> set[str]:
        """Take note of a page with a `page_weight`, and its new links. Returns those that are exempt."""
        host = host_of(visit.url)
        is_wide = state.rules.scope in _WIDE_SCOPES
        site_of = domain_of if is_wide else without_www
        site, vouched = self._samplers.of(site_of(host)), set()
        if is_wide and state.trusts(host):
            vouched = {url for url in links if host_of(url) != host}
        if len(links) > _LINKS_OF_A_LIST:
            self._note_list(visit, links)
        if not (self._is_in_doubt(site, visit, bool(links)) or (links and site.is_due(len(links), weight))):
            return vouched
        links, hashes = links[:_MAX_LINKS_READ], len(site.memory)
        own_links = [url for url in links if host_of(url) == host]
        sample = self._examine(site.memory, visit, own_links, read())
        self._samplers.count_hashes(len(site.memory) - hashes)
        least_cost = _SERIES_COST * site.took_sample(sample.is_breeding) / max(1, len(links))
        if sample.novelty is Novelty.NEW:
            self._refill(sample, bool(own_links))
        elif own_links or _is_a_day(visit.url):
            self._charge(site, sample, max(sample.cost, least_cost))
        elif (own := self.suspensions.of(sample.names[0])).samples == 1:
            own.is_harmless = True
        others = set(map(host_of, links)) - {host}
        if (wildcard := _wildcard_of(state, host)) and site_of(host) in map(site_of, others):
            self._settle_subdomain(site, sample, wildcard)
        is_cleared = sample.novelty is Novelty.NEW or (
            sample.novelty and not self.suspensions.covering(sample.names)
        )
        return vouched.union(sample.onward) if is_cleared else vouched

    def _note_list(self, visit: Visit, links: Sequence[str]) -> None:
        """A short list is over before its first sample, so this goes by a page's new links alone."""
        numbered = [link for link in links if link[-1].isdigit() or link[-2].isdigit() or "?" in link]
        ends = dict.fromkeys(numbered[:_ENDS_READ] + numbered[-_ENDS_READ:])
        pagers = [link for link in ends if turns_page(visit.url, link)]
        goes_on = 0 < len(pagers) <= _ENDS_READ and not any(map(_IS_FIRST_PAGE, pagers))
        if goes_on and len(links) - len(pagers) >= _LINKS_OF_A_LIST:
            self.suspensions.of(_names_of(pagers[0], visit.time)[0]).has_listed = True

    def _is_in_doubt(self, site: SiteSampler, visit: Visit, has_links: bool) -> bool:
        if not (site.is_suspect or self.suspensions.suspended):
            return False
        own, *groups = map(self.suspensions.shapes.get, _names_of(visit.url, visit.time))
        if own and (own.is_wanted or own.spent > _DOUBT):
            return True
        is_spared = own and own.is_harmless and not has_links
        return not is_spared and any(group and group.spent > _DOUBT for group in groups)

    def _examine(self, memory: SiteMemory, visit: Visit, links: list[str], content: Content) -> _Sample:
        url, names = visit.url, _names_of(visit.url, visit.time)
        own, section = map(self.suspensions.of, names[:2])
        recombined = set(filter(memory.is_recombined, links))
        if links:
            section.breeding += (len(recombined) - section.breeding) / 16
        is_breeding = max(section.breeding, len(recombined) / 4) > _BREEDING_LINKS
        own.novelty = text = memory.novelty(url, content, numbers_count=not is_breeding)
        own.samples, own.uses, own.is_wanted = own.samples + 1, 0, False
        section.samples += 1
        targets = {link: name for link in links if (name := _names_of(link, visit.time)[0]) != names[0]}
        named = [link for link in targets if link not in recombined and not is_dated(link)]
        unknown = Novelty.SLIGHT if named and own.samples > 1 else Novelty.NONE
        asks = own.spent > _DOUBT / 2
        found = [self.suspensions.of(name).promise(unknown, asks) for name in set(targets.values())]
        linked = max(found, default=Novelty.NONE)
        novelty, is_list = max(text, linked), linked and len(named) >= _LINKS_OF_A_LIST
        pagers = [link for link in links if turns_page(url, link)]
        if novelty is Novelty.NEW:
            onward = [link for link in links if link not in recombined] + pagers if is_breeding else links
        else:
            onward = named + pagers if is_list else named
        cost = _cost_of(visit, content.text, novelty, 0 if is_list else len(recombined))
        if own.has_listed and len(links) == 1 and pagers and memory.repeats_links(url, content):
            cost = _TRAP_COST
        return _Sample(visit, names, text, novelty, cost, is_breeding, onward)

    def _refill(self, sample: _Sample, has_links: bool) -> None:
        """A group's budget is for the shapes that it could suspend, so honest neighbours do not refill it."""
        shapes, visit, (name, *groups) = self.suspensions, sample.visit, sample.names
        host, own = host_of(visit.url), shapes.of(name)
        shapes.refill(host, name, visit.time)
        for group in () if own.is_harmless else groups:
            if not visit.is_exempt if group in shapes.suspended else has_links:
                shapes.refill(host, group, visit.time)
        own.is_harmless = True

    def _charge(self, site: SiteSampler, sample: _Sample, cost: float) -> None:
        shapes, visit, names = self.suspensions, sample.visit, sample.names
        own, section = map(shapes.of, names[:2])
        is_cheap = sample.cost < _HARMFUL_COST and not is_dated(visit.url)
        own.is_harmless = is_cheap and own.samples >= TRIAL_SAMPLES
        charged = names[:1] if own.is_harmless else names[:2] if section.samples > _YOUNG_SECTION else names
        for name in charged:
            shapes.charge(host_of(visit.url), name, cost, visit.time)
        if any(shapes.of(name).spent > _DOUBT / 2 for name in charged):
            site.is_suspect = self.reads_leaves = True
        if sample.cost >= _PAST_DATE_COST:
            site.interval = 0

    def _settle_subdomain(self, site: SiteSampler, sample: _Sample, wildcard: str) -> None:
        """For a sample that links to other subdomains."""
        host, now = host_of(sample.visit.url), sample.visit.time
        if sample.text is Novelty.NEW:
            self.suspensions.refill(host, wildcard, now)
        else:
            self.suspensions.charge(host, wildcard, _SUBDOMAIN_COST if sample.text else _TRAP_COST, now)
            site.interval = 0


def _is_a_day(url: str) -> bool:
    """A calendar's days lead nowhere, but there is no end of them."""
    return is_dated(url) and ("?" in url or url.rstrip("/")[-1].isdigit())


def _names_of(url: str, now: float) -> list[str]:
    """A URL's shape, then its section and its host. An archive must not end with the empty years to come."""
    host, shape = host_of(url), shape_of(url)
    if is_dated(url) and is_past(url, time.gmtime(now).tm_year):
        return [f"{host}{shape}(past)", f"{host}{section_of(shape)}(past)"]
    return [host + shape, host + section_of(shape), f"{host}/**"]


def _wildcard_of(state: CrawlState, host: str) -> str:
    """The group of a domain's subdomains, if this is one that the operator did not name."""
    if state.rules.scope not in _WIDE_SCOPES or state.trusts(host):
        return ""
    return "" if without_www(host) == domain_of(host) else f"*.{domain_of(host)}"


def _cost_of(visit: Visit, text: str, novelty: Novelty, recombined_links: int) -> float:
    if is_dated(visit.url):
        return _PAST_DATE_COST if is_past(visit.url, time.gmtime(visit.time).tm_year) else _TRAP_COST
    names = [part for part in parts_of(visit.url) if not part.isdigit()]
    if novelty is Novelty.NONE or len(names) - len(set(names)) > 1:
        return _TRAP_COST
    least = _PAST_DATE_COST if _END_OF_MONTH.search(text) else _SERIES_COST
    return min(_TRAP_COST, max(least, recombined_links * _RECOMBINATION_COST))
