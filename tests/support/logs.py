"""Checkpoint logs written without a crawl."""

import time

from checkpoint import Outcome, SegmentWriter, Visit, digest_of, fingerprint
from checkpoint.log.writer import compress


def visit(url, outcome, **fields):
    """A batch entry without a body."""
    return Visit(url, fingerprint(url), outcome, time.time(), **fields), b""


def page(url, body, content_type="text/html; charset=utf-8", **fields):
    """A batch entry for a stored page."""
    body = body.encode() if isinstance(body, str) else body
    headers = f"Content-Type: {content_type}"
    record, _ = visit(url, Outcome.PAGE, status=200, headers=headers, digest=digest_of(body), **fields)
    return record, compress(body)


def write_segment(pages_dir, batch, generation=1, instance=0):
    writer = SegmentWriter.create(pages_dir, generation, instance)
    writer.append(batch)
    writer.seal()
    return writer.segment


def write_pages(pages_dir, pages, generation=1, instance=0):
    """One sealed segment from {url: html}. None in place of the HTML records a 404."""
    batch = [
        visit(url, Outcome.GONE, status=404) if body is None else page(url, body)
        for url, body in pages.items()
    ]
    return write_segment(pages_dir, batch, generation, instance)
