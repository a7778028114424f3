"""Segment repair by rewriting, which needs the folder to itself."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from checkpoint.log.frames import OnDamage, ignore_damage
from checkpoint.log.records import Record, repack
from checkpoint.log.segment import Segment, all_revisions, segments_in
from checkpoint.log.writer import Entry, SegmentWriter, seal_abandoned
from checkpoint.maintenance.offload import NameTaken, move_to_store
from checkpoint.remote.pointer import RemotePointer

_BATCH_BYTES = 16 << 20


def rewrite(
    segment: Segment, revise: Callable[[int, Record], Record | None], on_damage: OnDamage = ignore_damage
) -> None:
    """Replace a segment by its sound records as `revise` returns them. A kill leaves the old or the new.

    Types and fields from a later release stay as they are. Runs are made anew, without the dropped bodies.
    """
    writer = SegmentWriter.revise(segment)
    try:
        for batch in _revised(segment, revise, on_damage):
            writer.append(batch)
    except BaseException:
        writer.discard()
        raise
    writer.seal()
    if writer.segment.log_path.exists() and (pointer := RemotePointer.read(segment.pointer_path)):
        move_to_store(writer.segment, pointer.store())
    segment.delete()


def _revised(
    segment: Segment, revise: Callable[[int, Record], Record | None], on_damage: OnDamage
) -> Iterator[list[Entry]]:
    batch, size = list[Entry](), 0
    for offset, payload, record, body in segment.sound_records(on_damage, with_bodies=True):
        if record is None or (revised := revise(offset, record)) is record:
            batch.append((payload, body))
            size += len(payload) + len(body or b"")
        elif revised:
            batch.append((repack(payload, revised), None))
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _clear_leftovers(folder: Path, live: Iterable[Segment]) -> None:
    """A kill may leave a revision unfinished, or the bodies of one whose log is deleted."""
    for partial in folder.glob("*.partial"):
        if Segment.named(partial.stem, folder) and not partial.with_suffix(".log").exists():
            partial.with_suffix(".bodies").unlink(missing_ok=True)
            partial.unlink()
    for segment in live:
        if segment.revision:
            replace(segment, revision=segment.revision - 1).bodies_path.unlink(missing_ok=True)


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
    _clear_leftovers(folder, live)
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
