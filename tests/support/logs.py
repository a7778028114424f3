"""Checkpoint logs written without a crawl."""

import time
from dataclasses import asdict

from checkpoint import (
    ControlLog,
    EventKind,
    Hold,
    Outcome,
    SegmentWriter,
    Visit,
    digest_of,
    fingerprint,
    segments_in,
    visits_in,
)


def visit(url, outcome, **fields):
    """A batch entry without a body."""
    return Visit(url, fingerprint(url), outcome, time.time(), **fields), None


def page(url, body, content_type="text/html; charset=utf-8", **fields):
    """A batch entry for a stored page."""
    body = body.encode() if isinstance(body, str) else body
    headers = f"Content-Type: {content_type}"
    record, _ = visit(url, Outcome.PAGE, status=200, headers=headers, digest=digest_of(body), **fields)
    return record, body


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


def random_generation(rng, pages_dir, generation, steady=0.0):
    """Visit some URLs of two sites, then log a verdict and perhaps a block. Yields the segment at each step.

    With the chance `steady`, a URL answers as it did the last time.
    """
    urls = [f"http://{host}.test/{number}" for host in "ab" for number in range(6)]
    last, batch = {each.url: each for each in visits_in([pages_dir]) if each.outcome != "superseded"}, []
    for url in rng.sample(urls, 10):
        moves = [visit(url, how, location=rng.choice(urls)) for how in (Outcome.MOVED, Outcome.REDIRECT)]
        others = [visit(url, how) for how in (Outcome.GONE, Outcome.NOINDEX, Outcome.TIMEOUT)]
        stored = page(url, rng.choice("xyz") + url, links=[f"{url}/{generation}"])
        record, body = rng.choice([stored] * 6 + moves + others)
        if url in last and rng.random() < steady:
            outcome = Outcome.UNCHANGED if last[url].digest else last[url].outcome
            record, body = last[url]._replace(outcome=outcome, time=record.time, body_at=(), links=()), None
        batch.append((record._replace(private=rng.random() < 0.1, time=time.time()), body))
    segment, control = write_segment(pages_dir, batch, generation), ControlLog(pages_dir)
    yield segment
    hold = Hold("a.test", float(generation), time.time() + 1000, generation, 6, 4, 0, {})
    holds = [asdict(hold)] * (generation > 1 and rng.random() < 0.25)
    control.record(EventKind.VERDICT, segments=[segment.stem], holds=holds, lapsed=["a.test"], confirmed=[])
    if rng.random() < 0.4:
        control.record(rng.choice([EventKind.BLOCK, EventKind.UNBLOCK]), site="b.test")
    if rng.random() < 0.3:
        control.record(EventKind.ACCEPT, site="a.test", since=float(generation - rng.randrange(2)))
    yield next((each for each in segments_in([pages_dir]) if each.stem == segment.stem), segment)
