"""Where documents come from. `source.py` has the interface, and `kinds.py` picks a location's reader."""

from indexer.sources.kinds import Location, open_sources
from indexer.sources.source import Batch, Bundle, Entry, Items, Report, Source

__all__ = ["Batch", "Bundle", "Entry", "Items", "Location", "Report", "Source", "open_sources"]
