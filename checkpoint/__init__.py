"""The append-only log of a crawl: what happened to each URL, the pages' bodies, and the operator's orders.

It knows nothing of HTTP or Redis. Start at `records.py`; docs/checkpoint-format.md has the bytes.
The names from `current.py` need numpy, so they load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from checkpoint.control import Blocklist, ControlLog, Event, EventKind, blocklist_of
from checkpoint.frames import CheckpointError, Damage, OnDamage, ignore_damage
from checkpoint.identity import digest_of, fingerprint
from checkpoint.outcome import Outcome
from checkpoint.records import HostNote, Kind, Page, Record, Visit
from checkpoint.segment import Segment, segments_in, visits_in
from checkpoint.writer import SegmentWriter, seal_abandoned

if TYPE_CHECKING:
    from checkpoint.current import Cataloguer, Shelf, catalog, current_pages, read_pages

__all__ = [
    "Blocklist",
    "Cataloguer",
    "CheckpointError",
    "ControlLog",
    "Damage",
    "Event",
    "EventKind",
    "HostNote",
    "Kind",
    "OnDamage",
    "Outcome",
    "Page",
    "Record",
    "Segment",
    "SegmentWriter",
    "Shelf",
    "Visit",
    "blocklist_of",
    "catalog",
    "current_pages",
    "digest_of",
    "fingerprint",
    "ignore_damage",
    "read_pages",
    "seal_abandoned",
    "segments_in",
    "visits_in",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in __all__:
            return getattr(import_module("checkpoint.current"), name)
        raise AttributeError(name)
