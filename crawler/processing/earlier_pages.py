"""The pages that earlier generations stored, found by a bookmark that travels with a revisit."""

from functools import cached_property
from pathlib import Path
from zlib import crc32

from checkpoint import Page, Segment, Visit, segments_in
from checkpoint.catalog.place import Place
from crawler.task import PreviousVisit


def bookmark_of(place: Place) -> tuple[int, int]:
    """Ten bytes in the frontier. A segment that is rewritten gets a new name, so an offset stays true."""
    return _key_of(place.segment), place.offset


def _key_of(segment: Segment) -> int:
    return crc32(segment.name.encode())


class EarlierPages:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _segments(self) -> dict[int, Segment]:
        return {_key_of(segment): segment for segment in segments_in([self._folder])}

    def page_of(self, previous: PreviousVisit) -> Page | None:
        return found[1] if (found := self.visit_and_page_of(previous)) else None

    def visit_and_page_of(self, previous: PreviousVisit) -> tuple[Visit, Page] | None:
        """None unless it is whole and on this disk: a worker never waits for object storage."""
        if not previous.bookmark:
            return None
        key, offset = previous.bookmark
        try:
            if key not in self._segments:  # it may be newer than the list
                del self._segments
            place = Place(self._segments[key], offset)
            visit, page = place.visit(), None if place.segment.moved_to() else place.page()
        except Exception:  # whatever damage does to a record, the new body is then stored
            return None
        return (visit, page) if page and page.digest == previous.digest else None
