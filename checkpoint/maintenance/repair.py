"""Segment repair by rewriting, which needs the folder to itself."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from checkpoint.log.frames import OnDamage, ignore_damage
from checkpoint.log.records import Record, repack
from checkpoint.log.segment import Segment, all_revisions, segments_in
from checkpoint.log.writer import SegmentWriter, seal_abandoned
from checkpoint.maintenance.offload import NameTaken, move_to_store
from checkpoint.remote.pointer import RemotePointer


def rewrite(segment: Segment, revise: Callable[[int, Record], Record | None]) -> None:
    """Replace a segment by its sound records as `revise` returns them. A kill leaves the old or the new.

    Types and fields from a later release stay as they are.
    """
    batch = []
    for offset, payload, record, body in segment.sound_records(ignore_damage):
        if record is None or (revised := revise(offset, record)) is record:
            batch.append((payload, body))
        elif revised:
            batch.append((repack(payload, revised), b""))
    if batch:
        writer = SegmentWriter.revise(segment)
        writer.append(batch)
        writer.seal()
        if pointer := RemotePointer.read(segment.pointer_path):
            move_to_store(writer.segment, pointer.store())
    segment.delete()


def _finish_rewrite(old: Segment, new: Segment) -> None:
    """The old revision leaves a store only once the store has a newer one, which others may pull."""
    if (pointer := RemotePointer.read(old.pointer_path)) and not new.moved_to() and new.bodies_path.exists():
        with suppress(NameTaken):  # the next push reports it
            move_to_store(new, pointer.store())
    old.delete()


def repair(folder: Path, on_damage: OnDamage) -> None:
    """Check the segments that changed after they were sealed, and drop their damaged records.

    Redis then knows a segment that is not on disk, which makes the crawl rebuild its frontier from the log
    and so fetch the lost pages again.
    """
    live = segments_in([folder])
    successors = {segment.stem: segment for segment in live}
    for superseded in set(all_revisions(folder)).difference(live):
        _finish_rewrite(superseded, successors[superseded.stem])
    for segment in live:
        if segment.looks_untouched():
            continue
        seal_abandoned(segment)
        damage = segment.damage()
        for found in damage:
            on_damage(found)
        if damage:
            rewrite(segment, lambda _, record: record)
        else:
            segment.mark_sound()
