"""The selection of a refresh: which of the known URLs its generation asks for again."""

from typing import Any, NamedTuple

from checkpoint.log.control import Event
from parser import without_www


class RefreshSelection(NamedTuple):
    """It travels in the `generation` event. The default is everything."""

    sites: frozenset[str] = frozenset()  # without www; none means all

    @classmethod
    def of(cls, event: Event) -> "RefreshSelection":
        return cls(frozenset(event.data.get("sites", ())))

    def as_data(self) -> dict[str, Any]:
        return {"sites": sorted(self.sites)} if self.sites else {}

    @property
    def by_page(self) -> bool:
        """Whether it may leave out pages of a site that it covers: see `crawler/refresh/known_urls.py`."""
        return False

    @property
    def is_partial(self) -> bool:
        return bool(self.sites) or self.by_page

    def covers(self, host: str) -> bool:
        return not self.sites or without_www(host) in self.sites
