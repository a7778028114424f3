"""Adaptive sampling: reading a page's text triples its cost, so a site in good standing is read ever less."""

from dataclasses import dataclass, field

from crawler.policy.novelty import SiteMemory

_UNREAD_PAGES = 16
_MAX_LINKS_BETWEEN_SAMPLES = 256
_MAX_LINKS_COUNTED = 16  # of one page
_USUAL_BYTES = 30_000
_LEAST_WEIGHT = 1 / 16
_MAX_SITES = 20_000
_MAX_HASHES = 400_000  # about 30 MB


def page_weight(size: int, growing_share: float) -> float:
    """A large page counts for less, and so does one in a section where most pages lead nowhere new."""
    return max(_LEAST_WEIGHT, growing_share**3) * min(1, _USUAL_BYTES / size)


@dataclass(slots=True)
class SiteSampler:
    """It counts new links and not pages, so the faster a site grows, the more of it is read."""

    unread_pages: float = _UNREAD_PAGES
    interval: int = 0
    links_since: float = 0.0
    growth: float = 0.0  # new links on a page that has some; a moving mean
    is_suspect: bool = False  # a budget is being spent, so a page's shape may call for a sample too
    memory: SiteMemory = field(default_factory=SiteMemory)

    def is_due(self, new_links: int, weight: float) -> bool:
        """Count a page that has new links. One of little weight is also slower to be the sample itself."""
        counted = min(new_links, _MAX_LINKS_COUNTED)
        self.unread_pages -= weight
        self.growth += (counted - self.growth) / 32
        self.links_since += counted * weight
        return self.unread_pages < 0 and self.links_since >= self.interval + 1 / weight - 1

    def took_sample(self, is_breeding: bool) -> float:
        """Returns how many links it stands for."""
        links, self.links_since = min(self.links_since, self.interval), 0
        explodes = is_breeding and self.growth > _MAX_LINKS_COUNTED / 2
        self.interval = 0 if explodes else min(4 * self.interval + 1, _MAX_LINKS_BETWEEN_SAMPLES)
        return links


class Samplers:
    """One for each site, within limits for all of them together."""

    def __init__(self) -> None:
        self._by_site: dict[str, SiteSampler] = {}
        self._hashes = 0

    def of(self, site: str) -> SiteSampler:
        if (sampler := self._by_site.get(site)) is None:
            if len(self._by_site) >= _MAX_SITES:
                self._by_site = dict(list(self._by_site.items())[_MAX_SITES // 2 :])
            sampler = self._by_site[site] = SiteSampler()
        return sampler

    def count_hashes(self, added: int) -> None:
        self._hashes += added
        if self._hashes > _MAX_HASHES:
            self._hashes = 0
            for sampler in self._by_site.values():
                sampler.memory = SiteMemory()
