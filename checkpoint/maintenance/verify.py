"""Log verification: every checksum, and a count of duplicate pages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.database import discard_catalogs
from checkpoint.catalog.pages import selections_in
from checkpoint.catalog.rows import Finding
from checkpoint.log.control import ControlLog
from checkpoint.log.frames import Damage
from checkpoint.log.records import Visit


@dataclass
class LogVerifyReport:
    segments: int = 0
    visits: int = 0
    pages: int = 0  # current and readable
    duplicates: int = 0  # pages stored more than once in one generation; readers return one
    damage: list[Damage] = field(default_factory=list)


def verify(folders: Sequence[Path]) -> LogVerifyReport:
    """Read every byte. Damaged segments are marked, so that the next crawl fetches their pages again."""
    report = LogVerifyReport()
    for folder in folders:
        ControlLog(folder, report.damage.append)
        discard_catalogs(folder)  # it has no checksums, so it is built again
    with Catalog(folders) as catalog:
        segments = catalog.view.on_disk
        current = {each.segment: each.offsets for each in selections_in(catalog)}
        ((report.duplicates,),) = catalog.rows(
            "SELECT coalesce(sum(copies - 1), 0) FROM "
            "(SELECT count(*) AS copies FROM visits WHERE finding = ? GROUP BY fingerprint, generation)",
            Finding.STORED,
        )
    for segment in segments:
        damage_before = len(report.damage)
        records = segment.sound_records(report.damage.append)
        sound = [offset for offset, _, record, _ in records if isinstance(record, Visit)]
        report.visits += len(sound)
        report.pages += int(np.isin(current.get(segment, []), sound).sum())
        if len(report.damage) > damage_before:
            segment.mark_suspect()
    report.segments = len(segments)
    return report
