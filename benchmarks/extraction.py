"""Main content beside trafilatura: F1 and speed on labelled pages.

The pages are under SEINE_TEST_DATA/extraction. Every fourth line of each gold file is scored:
Seine's rules were chosen on the others.
"""

import gzip
import json
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from benchmarks.figures import Figure, arguments, report
from parser import ExtractOptions, extract
from parser.html import hints

HTML = "text/html; charset=utf-8"
_TEXT_ONLY = ExtractOptions(links=False, facts=False, navigation=False)  # the work that the peer is given
_WORD = re.compile(r"\w+")
#: trafilatura's settings. Each collection is compared with whichever scores best on it.
_PEER_SETTINGS: dict[str, dict[str, bool]] = {
    "default": {},
    "no comments": {"include_comments": False},
    "precision": {"include_comments": False, "favor_precision": True},
    "recall": {"favor_recall": True},
    "fast": {"include_comments": False, "fast": True},
}


class LabelledPage(NamedTuple):
    url: str
    body: bytes
    text: str
    kind: str
    published: str | None


def labelled_pages(collection: Path, *, tuning: bool = False) -> list[LabelledPage]:
    lines = (collection / "gold.jsonl").read_bytes().splitlines()
    return [
        LabelledPage(
            gold["url"],
            gzip.decompress((collection / "html" / f"{gold['id']}.html.gz").read_bytes()),
            gold["text"],
            gold.get("type", "article"),
            gold.get("published"),
        )
        for gold in map(json.loads, (line for n, line in enumerate(lines, 1) if bool(n % 4) == tuning))
    ]


def _precision_and_recall(found: Sequence[object], right: Sequence[object]) -> tuple[float, float]:
    if not found or not right:
        return float(not right), float(not right)
    shared = (Counter(found) & Counter(right)).total()
    return shared / len(found), shared / len(right)


def _harmonic(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision else 0.0


def word_f1(texts: Sequence[str], pages: Sequence[LabelledPage]) -> float:
    """WCXB's metric."""
    return mean(
        _harmonic(*_precision_and_recall(_WORD.findall(text.lower()), _WORD.findall(page.text.lower())))
        for text, page in zip(texts, pages, strict=True)
    )


def shingle_f1(texts: Sequence[str], pages: Sequence[LabelledPage]) -> float:
    """The article benchmark's metric."""

    def shingles(text: str) -> list[tuple[str, ...]]:
        words = _WORD.findall(text)
        return list(zip(words, words[1:], words[2:], words[3:], strict=False))

    pairs = zip(texts, pages, strict=True)
    scores = [_precision_and_recall(shingles(text), shingles(page.text)) for text, page in pairs]
    return _harmonic(*map(mean, zip(*scores, strict=True)))


def main_text_of(page: LabelledPage) -> str:
    return extract(page.body, HTML, page.url, _TEXT_ONLY).main_text


def _trafilatura(settings: str, page: LabelledPage) -> str:
    import trafilatura

    return trafilatura.extract(page.body, page.url, **_PEER_SETTINGS[settings]) or ""  # type: ignore[arg-type]


def _timed(read: Callable[[LabelledPage], str], pages: Sequence[LabelledPage]) -> tuple[list[str], float]:
    """Each page's text, and the CPU milliseconds for one."""
    read(pages[0])
    for cached in (hints.hint_of, hints._hint_of_name):
        cached.cache_clear()  # each page is from another site, so no round may gain from the last
    start = time.process_time()
    texts = list(map(read, pages))
    return texts, (time.process_time() - start) * 1000 / len(pages)


def compare(name: str, pages: list[LabelledPage], is_articles: bool, rounds: int) -> None:
    metric = shingle_f1 if is_articles else word_f1
    scores = {each: metric([_trafilatura(each, page) for page in pages], pages) for each in _PEER_SETTINGS}
    best = max(scores, key=scores.__getitem__)
    runs = [(_timed(main_text_of, pages), _timed(partial(_trafilatura, best), pages)) for _ in range(rounds)]
    ours = metric(runs[0][0][0], pages)
    goal, target = (0.95, "0.95") if is_articles else (scores[best] + 0.02, "the peer's + 0.02")
    peer = f"trafilatura ({best})"
    shown = f"{peer} {scores[best]:.3f}"
    report(Figure(f"Main text, F1, {name}", f"{ours:.3f}", shown, ours / scores[best], target, ours >= goal))
    ours_ms, peer_ms = (median(ms for _, ms in side) for side in zip(*runs, strict=True))
    ratio = peer_ms / ours_ms
    work = f"Main text, a page, {name}"
    report(Figure(work, f"{ours_ms:.2f} ms", f"{peer} {peer_ms:.1f} ms", ratio, "10 times", ratio >= 10))


def main() -> None:
    given = arguments(__doc__).parse_args()
    if data := os.environ.get("SEINE_TEST_DATA"):
        for folder, name in (("wcxb", "mixed pages"), ("articles", "articles")):
            pages = labelled_pages(Path(data, "extraction", folder))
            compare(name, pages[:20] if given.quick else pages, folder == "articles", given.rounds)
    else:
        print("SEINE_TEST_DATA is not set, so the labelled pages are left out.", file=sys.stderr)


if __name__ == "__main__":
    main()
