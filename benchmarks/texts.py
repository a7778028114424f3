"""The docs corpus as the indexer's inputs: a crawl's log, its text, and a million passages of that text."""

import json
import random
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from benchmarks.corpus import ROOTS, html_root
from benchmarks.timing import cache_folder
from checkpoint import Outcome, SegmentWriter, Visit, digest_of, fingerprint
from parser import extract

HTML = "text/html; charset=utf-8"
_PASSAGE_WORDS = range(20, 100)


def corpus_pages(packages: Collection[str] = ROOTS) -> list[tuple[str, Path]]:
    """The address and file of each page. Each package is a site."""
    return [
        (f"http://{package}.test/{path.relative_to(root)}", path)
        for package in packages
        for root in [html_root(package)]
        for path in sorted(root.rglob("*.html"))
    ]


def write_log(pages_dir: Path, pages: Iterable[tuple[str, Path]]) -> None:
    """A sealed segment, as a crawl of these pages would leave it."""
    writer = SegmentWriter.create(pages_dir, 1, 0)
    batch = []
    for url, path in pages:
        body, headers = path.read_bytes(), f"Content-Type: {HTML}"
        visit = Visit(
            url, fingerprint(url), Outcome.PAGE, 0.0, status=200, headers=headers, digest=digest_of(body)
        )
        batch.append((visit, body))
    writer.append(batch)
    writer.seal()


def _cached(name: str, records: Iterator[dict[str, str]]) -> Path:
    path = cache_folder() / name
    if not path.exists():
        partial = path.with_suffix(".partial")
        with partial.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        partial.rename(path)
    return path


def _texts(packages: Collection[str]) -> Iterator[dict[str, str]]:
    for url, path in corpus_pages(packages):
        content = extract(path.read_bytes(), HTML, url)
        yield {"url": url, "title": content.title, "text": content.text}


def corpus_text(packages: Collection[str] = ROOTS) -> Path:
    """JSON Lines of every page's visible text."""
    return _cached(f"text-of-{len(packages)}-packages.jsonl", _texts(packages))


def _passages(source: Path, count: int) -> Iterator[dict[str, str]]:
    with source.open(encoding="utf-8") as file:
        stride = sum(len(json.loads(line)["text"].split()) for line in file) / count
        file.seek(0)
        rng, start = random.Random(0), 0.0
        for page in map(json.loads, file):
            words = page["text"].split()
            while start < len(words) and (count := count - 1) >= 0:
                text = " ".join(words[int(start) : int(start) + rng.choice(_PASSAGE_WORDS)])
                yield {"url": f"{page['url']}?at={int(start)}", "title": page["title"], "text": text}
                start += stride
            start -= len(words)


def corpus_passages(count: int = 1_000_000, packages: Collection[str] = ROOTS) -> Path:
    """JSON Lines of `count` evenly spaced passages of 20 to 100 words, which may overlap."""
    return _cached(
        f"{count}-passages-of-{len(packages)}-packages.jsonl", _passages(corpus_text(packages), count)
    )


def _sample(source: Path, count: int) -> Iterator[dict[str, str]]:
    with source.open("rb") as file:
        lines = file.readlines()
    for number in sorted(random.Random(0).sample(range(len(lines)), count)):
        yield json.loads(lines[number])


def corpus_sample(count: int = 10_000) -> Path:
    """JSON Lines of `count` whole pages, drawn at random."""
    return _cached(f"{count}-pages.jsonl", _sample(corpus_text(), count))
