"""Where documents come from. `source.py` has the interface, and `kinds.py` picks a location's reader."""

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
