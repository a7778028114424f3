"""The append-only log of a crawl: what happened to each URL, the pages' bodies, and the control events.

It knows nothing of HTTP or Redis. Start at `log/records.py`; docs/checkpoint-format.md has the bytes.
"""

from typing import TYPE_CHECKING

from parser.lazy import lazy_exports

if TYPE_CHECKING:
    from checkpoint.catalog.current import Catalog, Change
    from checkpoint.catalog.holds import Holds
    from checkpoint.catalog.pages import current_pages, locate_pages
    from checkpoint.catalog.selection import SegmentSelection, read_pages
    from checkpoint.errors import CheckpointError
    from checkpoint.log.control import Blocklist, ControlLog, Event, EventKind, blocklist_of
    from checkpoint.log.frames import Damage
    from checkpoint.log.hold import Hold
    from checkpoint.log.identity import digest_of, fingerprint
    from checkpoint.log.labels import PageLabels
    from checkpoint.log.outcome import MAX_REDIRECTS, Outcome
    from checkpoint.log.records import HostPoliteness, Page, Record, ShapeVerdict, UrlKind, Visit
    from checkpoint.log.segment import Segment, segments_in, visits_in
    from checkpoint.log.writer import SegmentWriter, seal_abandoned
else:
    __getattr__ = lazy_exports(
        __name__,
        "errors log.outcome log.hold log.identity log.frames log.labels log.records log.control "
        "log.writer log.segment catalog.holds catalog.current catalog.selection catalog.pages",
    )

__all__ = [
    "MAX_REDIRECTS",
    "Blocklist",
    "Catalog",
    "Change",
    "CheckpointError",
    "ControlLog",
    "Damage",
    "Event",
    "EventKind",
    "Hold",
    "Holds",
    "HostPoliteness",
    "Outcome",
    "Page",
    "PageLabels",
    "Record",
    "Segment",
    "SegmentSelection",
    "SegmentWriter",
    "ShapeVerdict",
    "UrlKind",
    "Visit",
    "blocklist_of",
    "current_pages",
    "digest_of",
    "fingerprint",
    "locate_pages",
    "read_pages",
    "seal_abandoned",
    "segments_in",
    "visits_in",
]
