"""Random access to one visit in the log, and to its body."""

from typing import NamedTuple

from checkpoint.content_encoding import decode
from checkpoint.log.bodies import BodyReader
from checkpoint.log.labels import UNLABELLED, PageLabels
from checkpoint.log.records import RENDERED_TYPE, Page, Visit
from checkpoint.log.segment import Segment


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
        with self.segment.open_bodies() as file:
            return page_of(visit, BodyReader(file))


def page_of(visit: Visit, bodies: BodyReader, labels: PageLabels = UNLABELLED) -> Page | None:
    """None if the body is damaged."""
    if (stored := bodies.read(visit)) is None:
        return None
    body = decode(stored, visit.coding) if visit.coding else stored
    content_type, served = visit.header("Content-Type"), None
    if visit.rendered:
        end = len(body) - visit.served_bytes
        content_type, body, served = RENDERED_TYPE, body[:end], (content_type, body[end:])
    head = visit.url, visit.status, visit.headers, content_type
    return Page(*head, visit.time, visit.depth, visit.digest, body, labels, served)
