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
from functools import cache, partial
from itertools import product, starmap
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, arguments, report
from benchmarks.held_out import WordWeights, best_without
from benchmarks.relevance import _bm25s, _records, held_out_weights, ndcg, report_gain, score_of
from benchmarks.timing import SEINE, cache_folder, run, scratch_folder
from indexer.vectors.model import open_model, pack_model
from indexer.vectors.store import write_vectors
from indexer.vectors.table import PassageTable
from indexer.vectors.writer import VectorWriter
from querier import Searcher
from querier.semantic.fusion import FusionWeights
from seine.indexing.model_source import DEFAULT_MODEL, model_folder

_WEIGHTS = list(starmap(FusionWeights, product((0.3, 0.4, 0.5), (0.0, 1.0), (1.0, 2.0))))
_PASSAGES, _QUICK_PASSAGES = 100_000, 5000
_PASSAGE_WORDS = 56  # the mean of MS MARCO
_QUERIES = 500
_PULL = 0.5  # of a query on the synthetic vectors of its topic


def judged_collections(collections: Sequence[Path]) -> None:
    """Each is scored with the weights that are best on the others: first those of words, then of fusion."""
    folders = {each: cache_folder() / "semantic" / each.name for each in collections}
    for each, folder in folders.items():
        run([*SEINE, "index", each / "corpus.jsonl", "--dir", folder, "--semantic", "--rebuild"])
    peers = {each: ndcg(each, _bm25s(each)) for each in collections}
    searchers = {each: Searcher([folder / "chunks"]) for each, folder in folders.items()}

    @cache
    def ratio(of_words: WordWeights, collection: Path, weights: FusionWeights) -> float:
        searcher = searchers[collection]
        assert searcher.hybrid, searcher.vector_problem
        searcher.hybrid.weights = weights
        with of_words.applied():
            return score_of(collection, searcher) / peers[collection]

    ratios = []
    for each, chosen in held_out_weights(folders, peers).items():
        of_words, peer = chosen._replace(feedback=WordWeights().feedback), peers[each]  # fusion has its own
        weights = best_without(each, collections, _WEIGHTS, partial(ratio, of_words))
        held_out, shipped = ratio(of_words, each, weights), ratio(WordWeights(), each, FusionWeights())
        ratios.append((held_out, shipped))
        shown = f"{shipped * peer:.3f} ({held_out * peer:.3f} held out, at {tuple(weights)})"
        report(Figure(f"nDCG@10 with vectors, {each.name}", shown, f"bm25s {peer:.3f}", shipped))
    held_outs, defaults = zip(*ratios, strict=True)
    report_gain("nDCG@10 with vectors, mean gain, held out", held_outs, 13)
    report_gain("nDCG@10 with vectors, mean gain, at the default weights", defaults)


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
