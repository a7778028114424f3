"""Document sources. `source.py` has the interface, and `registry.py` picks one for a location."""

from indexer.sources.registry import SourceLocation, open_sources
from indexer.sources.source import ItemBatch, ItemGroup, OnProblem, Source, SourceItem, SourceScan

__all__ = [
    "ItemBatch",
    "ItemGroup",
    "OnProblem",
    "Source",
    "SourceItem",
    "SourceLocation",
    "SourceScan",
    "open_sources",
]
