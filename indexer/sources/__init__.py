"""Document sources. `source.py` has the interface, and `registry.py` picks one for a location."""

from indexer.sources.registry import SourceLocation, open_sources
from indexer.sources.source import (
    ChangeFeed,
    ItemBatch,
    ItemGroup,
    OnProblem,
    Source,
    SourceChanges,
    SourceItem,
    SourceScan,
)

__all__ = [
    "ChangeFeed",
    "ItemBatch",
    "ItemGroup",
    "OnProblem",
    "Source",
    "SourceChanges",
    "SourceItem",
    "SourceLocation",
    "SourceScan",
    "open_sources",
]
