"""What the generations of a crawl have covered, and what the present one asks for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from checkpoint.log.refresh_selection import RefreshSelection
from parser import without_www


@dataclass(frozen=True)
class Coverage:
    """A refresh of named sites takes in more when the operator retries another, or goes on with the crawl."""

    selection: RefreshSelection = field(default_factory=RefreshSelection)
    retried: frozenset[str] = frozenset()  # sites whose URLs without a page are asked for, selected or not
    is_continued: bool = False
    whole_generation: int = 1  # the last that asked for everything
    site_generations: Mapping[str, int] = field(default_factory=dict)  # later ones that did so for a site

    def after_refresh(self, generation: int, selection: RefreshSelection) -> "Coverage":
        if not selection.is_partial:
            return Coverage(whole_generation=generation)
        whole_sites = dict.fromkeys(() if selection.by_page else selection.sites, generation)
        return replace(
            self,
            selection=selection,
            retried=frozenset(),
            is_continued=False,
            site_generations={**self.site_generations, **whole_sites},
        )

    def after_retry(self, sites: Iterable[str]) -> "Coverage":
        left_out = {site for site in sites if self.selection.by_page or not self.selection.covers(site)}
        return replace(self, retried=self.retried | left_out)

    @property
    def takes_backlog(self) -> bool:
        """Whether it goes on with all that earlier generations left undone, on whatever site."""
        return self.is_continued or not self.selection.sites

    def asks(self, host: str) -> bool:
        """Whether any stored page of a host may be asked for."""
        return self.selection.covers(host) or without_www(host) in self.retried

    def generation_of(self, host: str) -> int:
        """The last that asked for all of a host's URLs."""
        return self.site_generations.get(without_www(host), self.whole_generation)
