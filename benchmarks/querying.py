"""Top 10 by BM25 beside tantivy, the default ranker's latency, and the start-up of `seine search`.

Queries are runs of one to three words drawn from the text. Each side is a whole process that reads a file of
them and writes TREC lines; the CPU time of a run on one query is subtracted.
"""

import json
import random
import re
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from statistics import geometric_mean, mean, quantiles

from benchmarks.corpus import QUICK, ROOTS
from benchmarks.figures import Figure, arguments, report
from benchmarks.texts import corpus_passages, corpus_text
from benchmarks.timing import ROOT, SEINE, Command, alternate, cores, run, scratch_folder
from querier import Searcher

_PEERS = ROOT / "benchmarks" / "peers"
_KINDS: dict[str, tuple[range, Callable[[Sequence[str]], str]]] = {
    "term": (range(1, 2), " ".join),
    "AND": (range(2, 4), " AND ".join),
    "OR": (range(2, 4), " OR ".join),
    "phrase": (range(2, 4), lambda words: f'"{" ".join(words)}"'),
}
# Both engines cut such words alike. An operator's name would change the query.
_PLAIN_WORD = re.compile(r"(?!(?:and|or)$)[A-Za-z][a-z]*")
_SAMPLED_PAGES = 20_000
_CHECKED = 25  # queries of each kind whose results are compared


def sample_texts(source: Path) -> list[list[str]]:
    with source.open("rb") as file:
        lines = file.readlines()
    chosen = random.Random(0).sample(lines, min(len(lines), _SAMPLED_PAGES))
    return [json.loads(line)["text"].split() for line in chosen]


def word_runs(texts: Sequence[Sequence[str]], sizes: range, count: int) -> list[list[str]]:
    """Every place in the text is as likely a start as any other."""
    rng, runs = random.Random(1), list[list[str]]()
    ends = list(accumulate(map(len, texts)))
    while len(runs) < count:
        (words,), size = rng.choices(texts, cum_weights=ends), rng.choice(sizes)
        start = rng.randrange(len(words))
        chosen = words[start : start + size]
        if len(chosen) == size and all(map(_PLAIN_WORD.fullmatch, chosen)):
            runs.append([word.lower() for word in chosen])
    return runs


def _check(searcher: Searcher, peer_folder: Path, queries: Sequence[str]) -> None:
    """Skipping must not change Seine's results, and Seine must have as many pages to consider as the peer."""
    import tantivy

    peer = tantivy.Index.open(str(peer_folder))
    shares = []
    for query in queries[:_CHECKED]:
        everything = searcher.top(query, rank="bm25", limit=searcher.pages)
        if searcher.top(query, rank="bm25") != everything[:10]:
            raise AssertionError(f"the top 10 for {query} are not those of scoring everything")
        parsed = peer.parse_query(query, ["title", "text"])
        matches = peer.searcher().search(parsed, 1).count  # type: ignore[attr-defined]
        shares.append(len(everything) / matches if matches else 1.0)
    print(f"  Seine has {mean(shares):.2f} results for each of tantivy's matches", file=sys.stderr)


def _costs_us(commands: dict[str, Command], queries: Sequence[str], folder: Path, rounds: int) -> list[float]:
    """What one query costs each command, which takes a file of them as its last argument."""
    files = {"all": folder / "all.txt", "one": folder / "one.txt"}
    files["all"].write_text("\n".join(queries))
    files["one"].write_text(queries[0])
    contestants = {
        f"{name} {size}": partial(run, [*command, file], on=cores()[0])
        for size, file in files.items()
        for name, command in commands.items()
    }
    runs = alternate(contestants, rounds)
    return [
        (runs[f"{name} all"].cpu_s - runs[f"{name} one"].cpu_s) / (len(queries) - 1) * 1e6
        for name in commands
    ]


def _latency(searcher: Searcher, queries: Sequence[str], name: str) -> None:
    searcher.warm_up()
    times_ms = []
    for query in queries:
        began = time.thread_time()
        json.dumps(searcher.search(query).as_json())
        times_ms.append((time.thread_time() - began) * 1e3)
    worst = quantiles(times_ms, n=100)[-1]
    shown = f"{worst:.1f} ms at the 99th percentile, {mean(times_ms):.2f} ms on average"
    report(Figure(f"Default ranker with snippets, {name}", shown, target="under 20 ms", met=worst < 20))


def measure(name: str, source: Path, count: int, rounds: int) -> None:
    texts = sample_texts(source)
    with scratch_folder() as folder:
        run([*SEINE, "index", source, "--dir", folder / "seine"])
        run([sys.executable, _PEERS / "tantivy_index.py", source, folder / "tantivy", "--no-store"])
        search: Command = [*SEINE, "search", "--dir", folder / "seine"]
        commands: dict[str, Command] = {
            "seine": [*search, "--rank", "bm25", "--format", "trec", "--queries"],
            "tantivy": [sys.executable, _PEERS / "tantivy_search.py", folder / "tantivy"],
        }
        searcher, ratios = Searcher([folder / "seine" / "chunks"]), []
        for kind, (sizes, write) in _KINDS.items():
            queries = [write(words) for words in word_runs(texts, sizes, count)]
            _check(searcher, folder / "tantivy", queries)
            ours, peer = _costs_us(commands, queries, folder, rounds)
            ratios.append(peer / ours)
            work = f"Top 10 by BM25, {kind}, {name}"
            report(
                Figure(
                    work, f"{ours:,.0f} µs", f"tantivy {peer:,.0f} µs", peer / ours, "no slower", peer >= ours
                )
            )
        overall = geometric_mean(ratios)
        report(
            Figure(f"Top 10 by BM25, geometric mean, {name}", "", "tantivy", overall, "2 times", overall >= 2)
        )
        mixed = [write(words) for sizes, write in _KINDS.values() for words in word_runs(texts, sizes, 500)]
        _latency(searcher, mixed + [" ".join(words) for words in word_runs(texts, range(2, 4), 500)], name)
        once = alternate({"search": partial(run, [*search, "write-ahead log"], on=cores()[0])}, rounds)[
            "search"
        ]
        report(
            Figure(
                f"One `seine search`, {name}",
                f"{once.wall_s:.2f} s",
                target="under 1.2 s",
                met=once.wall_s < 1.2,
            )
        )


def main() -> None:
    given = arguments(__doc__).parse_args()
    measure(
        "docs corpus",
        corpus_text(QUICK if given.quick else ROOTS),
        5000 if given.quick else 10_000,
        given.rounds,
    )
    if not given.quick:
        measure("a million documents", corpus_passages(), 2000, given.rounds)


if __name__ == "__main__":
    main()
