"""Search by meaning: nDCG@10 beside bm25s on judged collections, and the time of a query on 100,000 passages.

The first run embeds the collections, for about ten minutes of CPU time. Their indexes stay in the cache
folder, so later runs only index the words again.
"""

import json
import os
import random
import sys
import time
from collections.abc import Sequence
from itertools import product, starmap
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.figures import Figure, arguments, report
from benchmarks.relevance import _bm25s, _records, ndcg
from benchmarks.timing import SEINE, cache_folder, run, scratch_folder
from indexer.vectors.model import open_model, pack_model
from indexer.vectors.store import write_vectors
from indexer.vectors.table import PassageTable
from indexer.vectors.writer import VectorWriter
from querier import Searcher
from querier.semantic.fusion import FusionWeights
from seine.indexing.model_source import DEFAULT_MODEL, model_folder

_WORDS_ALONE = FusionWeights(0, 0)
_WEIGHTS = sorted({FusionWeights(), *starmap(FusionWeights, product((0.3, 0.4, 0.5), (0.0, 1.0)))})
_PASSAGES, _QUICK_PASSAGES = 100_000, 5000
_PASSAGE_WORDS = 56  # the mean of MS MARCO
_QUERIES = 500
_PULL = 0.5  # of a query on the synthetic vectors of its topic


def _scores(collection: Path) -> dict[FusionWeights, float]:
    """nDCG@10 with default flags."""
    folder = cache_folder() / "semantic" / collection.name
    run([*SEINE, "index", collection / "corpus.jsonl", "--dir", folder, "--semantic", "--rebuild"])
    searcher, queries = Searcher([folder / "chunks"]), _records(collection / "queries.jsonl")
    hybrid = searcher.hybrid
    assert hybrid, searcher.vector_problem
    rankings: dict[FusionWeights, dict[str, list[str]]] = {
        weights: {} for weights in (_WORDS_ALONE, *_WEIGHTS)
    }
    for query in queries:
        for weights, found in rankings.items():
            searcher.hybrid, hybrid.weights = None if weights is _WORDS_ALONE else hybrid, weights
            found[query["_id"]] = [url for url, _ in searcher.top(query["text"])]
    return {weights: ndcg(collection, found) for weights, found in rankings.items()}


def judged_collections(collections: Sequence[Path]) -> None:
    """Each is scored with the weights that are best on the others."""
    scores = {each: _scores(each) for each in collections}
    peers = {each: ndcg(each, _bm25s(each)) for each in collections}

    def gain(some: Sequence[Path], weights: FusionWeights) -> float:
        return mean(scores[each][weights] / peers[each] for each in some)

    ratios = []
    for each in collections:
        others = [other for other in collections if other != each] or collections
        _, weights = max((gain(others, weights), weights) for weights in _WEIGHTS)
        ratios.append(gain([each], weights))
        shown = f"{scores[each][weights]:.3f} at {tuple(weights)} ({scores[each][_WORDS_ALONE]:.3f} by words)"
        report(Figure(f"nDCG@10 with vectors, {each.name}", shown, f"bm25s {peers[each]:.3f}", ratios[-1]))
    held_out, shipped = mean(ratios), gain(collections, FusionWeights())
    work = "nDCG@10 with vectors, mean gain"
    report(Figure(f"{work}, held out", f"{held_out - 1:+.1%}", "bm25s", held_out, "13%", held_out >= 1.13))
    report(Figure(f"{work}, at the default weights", f"{shipped - 1:+.1%}", "bm25s", shipped))


def _add_synthetic_vectors(chunks: Path, queries: Sequence[str]) -> None:
    """Noise around the queries' own vectors, so that each query has near pages to blend and show."""
    writer = VectorWriter(chunks, print, lambda *_: None)
    writer.install(pack_model(model_folder(DEFAULT_MODEL)), DEFAULT_MODEL)
    manifest = writer.manifest
    assert manifest
    keys = np.concatenate([PassageTable.open(chunks / name).keys for name in manifest.tables.values()])
    topics, rng = (
        np.array(list(map(open_model(chunks / manifest.model).query, queries))),
        np.random.default_rng(0),
    )
    rows = rng.standard_normal((len(keys), topics.shape[1]), np.float32) / topics.shape[1] ** 0.5
    rows += _PULL * topics[rng.integers(len(topics), size=len(keys))]
    write_vectors(chunks, manifest.model, False, keys, (rows * 127 / np.abs(rows).max()).astype(np.int8))
    writer.commit()


def latency(collections: Sequence[Path], passages: int) -> None:
    """Stretches of the collections' text, and their queries; every other one with an exclusion."""
    rng = random.Random(0)
    words = [
        word
        for each in collections
        for page in _records(each / "corpus.jsonl")
        for word in page["text"].split()
    ]
    asked = [query["text"] for each in collections for query in _records(each / "queries.jsonl")]
    queries = rng.sample(asked, min(_QUERIES, len(asked)))
    with scratch_folder() as folder:
        with (folder / "passages.jsonl").open("w") as file:
            for number in range(passages):
                starts = rng.sample(range(len(words)), 4)
                text = " ".join(word for at in starts for word in words[at : at + _PASSAGE_WORDS // 4])
                print(json.dumps({"_id": str(number), "text": text}), file=file)
        run([*SEINE, "index", folder / "passages.jsonl", "--dir", folder])
        _add_synthetic_vectors(folder / "chunks", queries)
        searcher, times = Searcher([folder / "chunks"]), []
        searcher.warm_up()
        for number, query in enumerate(queries):
            began = time.thread_time()
            searcher.search(query + " -results" * (number % 2))
            times.append((time.thread_time() - began) * 1e3)
    median, slow = np.percentile(times, [50, 99])
    work = f"A search with vectors on {passages:,} passages, CPU time at the 99th percentile"
    report(Figure(work, f"{slow:.1f} ms (median {median:.1f})", target="50 ms", met=bool(slow < 50)))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=("relevance", "latency"))
    given = parser.parse_args()
    if not (data := os.environ.get("SEINE_TEST_DATA")):
        print("SEINE_TEST_DATA is not set, so search by meaning is left out.", file=sys.stderr)
        return
    collections = sorted(path.parent for path in Path(data).glob("relevance/*/qrels.tsv"))
    if given.only != "latency":
        judged_collections(collections[:1] if given.quick else collections)
    if given.only != "relevance":
        latency(collections, _QUICK_PASSAGES if given.quick else _PASSAGES)


if __name__ == "__main__":
    main()
