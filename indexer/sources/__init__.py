"""Where documents come from. `source.py` has the interface, and `kinds.py` picks a location's reader."""

from indexer.sources.kinds import Location, open_sources
from indexer.sources.source import Batch, Entry, Items, Report, Source, key_of

__all__ = ["Batch", "Entry", "Items", "Location", "Report", "Source", "key_of", "open_sources"]
