"""The refreshes that were ordered over HTTP and may not have begun."""

import json
from dataclasses import dataclass, field

from crawler.policy.coverage import Coverage
from seine.crawling.refreshing import MAX_SITES

_ALL_SITES = ""


@dataclass(frozen=True)
class RefreshOrders:
    """Each has the generation in which it was given. A later one that covers its site carries it out."""

    generations: dict[str, int] = field(default_factory=dict)  # by site

    @classmethod
    def parsed(cls, text: str) -> "RefreshOrders":
        """Raises ValueError. A bare number is an order for all sites."""
        found = json.loads(text)
        return cls(found if isinstance(found, dict) else {_ALL_SITES: int(text)})

    def text(self) -> str:
        return json.dumps(self.generations)

    def plus(self, later: "RefreshOrders") -> "RefreshOrders":
        return RefreshOrders(self.generations | later.generations)

    @classmethod
    def of(cls, sites: frozenset[str], generation: int) -> "RefreshOrders":
        return cls(dict.fromkeys(sites or [_ALL_SITES], generation))

    def has_one_from(self, generation: int) -> bool:
        return generation in self.generations.values()

    def owed(self, coverage: Coverage) -> list[str] | None:
        """The sites of the next refresh, of which none means all. None if no refresh is owed."""
        sites = [site for site, given in self.generations.items() if coverage.generation_of(site) <= given]
        return [] if _ALL_SITES in sites else sites[:MAX_SITES] or None
