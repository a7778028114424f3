"""The selection of a refresh: which of the known URLs its generation asks for again."""

from typing import Any, NamedTuple

from checkpoint.log.control import Event
from parser import without_www


class DueAt(NamedTuple):
    """For a refresh of only the pages that are due."""

    time: float
    max_interval_s: float


class RefreshSelection(NamedTuple):
    """It travels in the `generation` event. The default is everything."""

    sites: frozenset[str] = frozenset()  # without www; none means all
    due: DueAt | None = None

    @classmethod
    def of(cls, event: Event) -> "RefreshSelection":
        due = event.data.get("due")
        return cls(frozenset(event.data.get("sites", ())), due and DueAt(*due))

    def as_data(self) -> dict[str, Any]:
        data = {"sites": sorted(self.sites), "due": list(self.due or ())}
        return {name: value for name, value in data.items() if value}

    @property
    def by_page(self) -> bool:
        """Whether it may leave out pages of a site that it covers: see `crawler/refresh/known_urls.py`."""
        return self.due is not None

    @property
    def is_partial(self) -> bool:
        return bool(self.sites) or self.by_page

    def covers(self, host: str) -> bool:
        return not self.sites or without_www(host) in self.sites
