"""Top 10 by BM25 beside tantivy-py, the default ranker's latency, and the start-up of `seine search`.

Queries are runs of one to three words drawn from the text. Each side is a whole process that reads a file of
them, scores the title and text as one field, and writes TREC lines; the CPU time of a run on one query is
subtracted. The benchmark fails unless both find the same matches.
"""

import json
import random
import re
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from statistics import geometric_mean, mean, quantiles
from string import ascii_lowercase

from benchmarks.corpus import QUICK
from benchmarks.figures import Figure, arguments, report
from benchmarks.matches import require_same_matches, require_same_output
from benchmarks.texts import corpus_passages, corpus_sample, corpus_text
from benchmarks.timing import ROOT, SEINE, Command, Run, alternate, cores, run, scratch_folder
from querier import Searcher

BM25 = ("--rank", "bm25", "--format", "trec")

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
_CHECKED = 25  # queries of each kind whose matches are all compared


@dataclass(frozen=True)
class _Size:
    name: str
    source: Callable[[], Path]
    queries: int  # of each kind: enough to outweigh the noise in start-up
    target: int = 1  # times the peer's speed


_SIZES = {
    "10000": _Size("10,000 pages", corpus_sample, 30_000),
    "docs": _Size("docs corpus", corpus_text, 20_000),
    "million": _Size("a million passages", corpus_passages, 4000, target=2),
}
_QUICK = _Size("one package", partial(corpus_text, QUICK), 5000)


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


def queries_by_kind(texts: Sequence[Sequence[str]], count: int) -> dict[str, list[str]]:
    return {kind: list(map(write, word_runs(texts, sizes, count))) for kind, (sizes, write) in _KINDS.items()}


def mixed_queries(texts: Sequence[Sequence[str]], count: int = 500) -> list[str]:
    """`count` of each kind, and as many of words side by side."""
    plain = map(" ".join, word_runs(texts, range(2, 4), count))
    return [*chain(*queries_by_kind(texts, count).values(), plain)]


def misspelled_queries(texts: Sequence[Sequence[str]], count: int = 1000) -> list[str]:
    """Runs of one to four words, with another letter in one place of the longest."""
    rng, runs = random.Random(2), word_runs(texts, range(1, 5), count)
    for words in runs:
        word = max(words, key=len)
        at = rng.randrange(len(word))
        words[words.index(word)] = word[:at] + rng.choice(ascii_lowercase) + word[at + 1 :]
    return list(map(" ".join, runs))


def cost_per_query(
    commands: Mapping[str, Command], queries: Sequence[str], folder: Path, rounds: int
) -> list[Run]:
    """For each command, which takes a file of queries last: one query's times, and the output for all."""
    files = {"all": folder / "all.txt", "one": folder / "one.txt"}
    files["all"].write_text("\n".join(queries))
    files["one"].write_text(queries[0])
    contestants = {
        f"{name} {size}": partial(run, [*command, file], on=cores()[0])
        for size, file in files.items()
        for name, command in commands.items()
    }
    runs = alternate(contestants, rounds)
    costs, count = [runs[f"{name} all"].less(runs[f"{name} one"]) for name in commands], len(queries) - 1
    return [Run(cost.wall_s / count, cost.cpu_s / count, stdout=cost.stdout) for cost in costs]


def _check(searcher: Searcher, peer_folder: Path, queries: Sequence[str]) -> None:
    """Skipping must not change Seine's results, and both sides must have the same pages to consider."""
    from benchmarks.peers.tantivy_search import Peer

    peer = Peer(peer_folder)
    # Seine shows one page of a group of copies, so a group counts as one match on both sides.
    groups = enumerate(searcher.index.groups.tolist())
    leaders = {searcher.index.url(doc): leader for doc, leader in groups if leader >= 0}

    def matches(query: str) -> tuple[set[int | str], set[int | str]]:
        everything = searcher.top(query, rank="bm25", limit=searcher.pages)
        if searcher.top(query, rank="bm25") != everything[:10]:
            raise SystemExit(f"the top 10 for {query} are not those of scoring everything")
        theirs = [line.split()[2] for line in peer.trec(1, query, searcher.pages).splitlines()]
        return {leaders.get(url, url) for url, _ in everything}, {leaders.get(url, url) for url in theirs}

    share = require_same_matches(map(matches, queries[:_CHECKED]))
    print(f"  {share:.1%} of the matches are common to both sides", file=sys.stderr)


def _latency(searcher: Searcher, queries: Sequence[str], name: str) -> None:
    times_ms = []
    for query in queries:
        began = time.thread_time()
        json.dumps(searcher.search(query).as_json())
        times_ms.append((time.thread_time() - began) * 1e3)
    worst = quantiles(times_ms, n=100)[-1]
    shown = f"{worst:.1f} ms at the 99th percentile, {mean(times_ms):.2f} ms on average"
    report(Figure(f"Default ranker with snippets, {name}", shown, target="under 20 ms", met=worst < 20))


def _report_speed(work: str, ours: str, theirs: str, ratio: float, size: _Size) -> None:
    target = "level" if size.target == 1 else f"{size.target} times"
    report(Figure(f"Top 10 by BM25, {work}, {size.name}", ours, theirs, ratio, target, ratio >= size.target))


def _measure(size: _Size, rounds: int) -> None:
    name, source = size.name, size.source()
    texts = sample_texts(source)
    with scratch_folder() as folder:
        run([*SEINE, "index", source, "--dir", folder / "seine"])
        run([sys.executable, _PEERS / "tantivy_index.py", source, folder / "tantivy", "--for-search"])
        search: Command = [*SEINE, "search", "--dir", folder / "seine"]
        commands: dict[str, Command] = {
            "seine": [*search, *BM25, "--queries"],
            "tantivy": [sys.executable, _PEERS / "tantivy_search.py", folder / "tantivy"],
        }
        searcher, ratios = Searcher([folder / "seine" / "chunks"]), []
        searcher.warm_up()  # any compiling happens here
        for kind, queries in queries_by_kind(texts, size.queries).items():
            _check(searcher, folder / "tantivy", queries)
            ours, peer = cost_per_query(commands, queries, folder, rounds)
            require_same_output(ours.stdout, peer.stdout)
            ratios.append(peer.cpu_s / ours.cpu_s)
            costs = f"{ours.cpu_s * 1e6:,.0f} µs", f"tantivy-py {peer.cpu_s * 1e6:,.0f} µs"
            _report_speed(kind, *costs, ratios[-1], size)
        _report_speed("geometric mean", "", "tantivy-py", geometric_mean(ratios), size)
        _latency(searcher, mixed_queries(texts), name)
        _latency(
            searcher, list(map(" ".join, word_runs(texts, range(4, 11), 1000))), f"{name}, 4 to 10 words"
        )
        _latency(searcher, misspelled_queries(texts), f"{name}, misspelled")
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
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=_SIZES, help="run one size")
    options = parser.parse_args()
    sizes = [_SIZES[options.only]] if options.only else [_QUICK] if options.quick else _SIZES.values()
    for size in sizes:
        _measure(size, options.rounds)


if __name__ == "__main__":
    main()
