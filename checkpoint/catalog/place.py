"""Random access to one visit in the log, and to its body."""

from typing import NamedTuple

import zstandard

from checkpoint.content_encoding import decode
from checkpoint.log.labels import UNLABELLED, PageLabels
from checkpoint.log.records import RENDERED_TYPE, Page, Visit
from checkpoint.log.segment import Segment, stored_body


class Place(NamedTuple):
    """Where a visit lies in the log."""

    segment: Segment
    offset: int

    def visit(self) -> Visit:
        return self.segment.visit_at(self.offset)

    def page(self) -> Page | None:
        """None if the visit has no body, or a damaged one. Raises StoreError if a store cannot give it."""
        if not (visit := self.visit()).body_at:
            return None
        with self.segment.open_bodies() as bodies:
            packed = stored_body(bodies, visit)
        return None if packed is None else page_of(visit, packed, zstandard.ZstdDecompressor())


def page_of(
    visit: Visit, packed: bytes, decompressor: zstandard.ZstdDecompressor, labels: PageLabels = UNLABELLED
) -> Page:
    body = decode(packed, visit.coding) if visit.coding else decompressor.decompress(packed)
    content_type, served = visit.header("Content-Type"), None
    if visit.rendered:
        end = len(body) - visit.served_bytes
        content_type, body, served = RENDERED_TYPE, body[:end], (content_type, body[end:])
    head = visit.url, visit.status, visit.headers, content_type
    return Page(*head, visit.time, visit.depth, visit.digest, body, labels, served)
