"""How good the ranking is: nDCG@10 beside bm25s on judged collections, and known pages of the docs corpus.

The collections are the folders under SEINE_TEST_DATA/relevance, in BEIR's layout. Each is scored as Seine
ships, and held out: with the weights of `held_out.py` that are best on the others.
"""

import json
import math
import os
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from statistics import mean

from benchmarks.corpus import QUICK, ROOTS
from benchmarks.figures import Figure, arguments, report
from benchmarks.held_out import WORD_WEIGHTS, WordWeights, best_without
from benchmarks.texts import corpus_pages, write_log
from benchmarks.timing import SEINE, Command, run, scratch_folder
from querier import Searcher

_DEPTH = 10
_TITLES = 2000
#: Queries, and how the address of the reference page ends.
_REFERENCE_PAGES = {
    "asyncio queue": "library/asyncio-queue.html",
    "HashMap": "java.base/java/util/HashMap.html",
    "CREATE INDEX": "sql-createindex.html",
    "cgroup v2": "admin-guide/cgroup-v2.html",
}

Rankings = Mapping[str, Sequence[str]]


def _records(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def _discounted(grades: Sequence[int]) -> float:
    return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades[:_DEPTH], 1))


def ndcg(collection: Path, rankings: Rankings) -> float:
    """The mean over all judged queries, with linear gains as in trec_eval."""
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for line in (collection / "qrels.tsv").read_text().splitlines()[1:]:
        query, page, grade = line.split("\t")
        grades[query][page] = int(grade)
    return mean(
        _discounted([judged.get(page, 0) for page in rankings.get(query, [])])
        / _discounted(sorted(judged.values(), reverse=True))
        for query, judged in grades.items()
    )


def _bm25s(collection: Path) -> Rankings:
    """With the Snowball stemmer and its longer list of stop words. It has no fields, so titles count twice.

    Its own k1 and b, 1.5 and 0.75, do better on these collections than Lucene's or Anserini's.
    """
    import bm25s  # type: ignore[import-untyped]
    import Stemmer

    pages, queries = _records(collection / "corpus.jsonl"), _records(collection / "queries.jsonl")
    options = {"stopwords": "en_plus", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    peer = bm25s.BM25()
    texts = [f"{page['title']} {page['title']} {page['text']}" for page in pages]
    peer.index(bm25s.tokenize(texts, **options), show_progress=False)
    asked = bm25s.tokenize([query["text"] for query in queries], **options)
    found = peer.retrieve(asked, k=_DEPTH, show_progress=False).documents
    return {query["_id"]: [pages[n]["_id"] for n in row] for query, row in zip(queries, found, strict=True)}


def _seine(collection: Path, folder: Path, *flags: str) -> Rankings:
    rankings = defaultdict(list)
    search: Command = [
        *SEINE,
        "search",
        "--dir",
        folder,
        "--queries",
        collection / "queries.jsonl",
        "--format",
        "trec",
    ]
    for line in run([*search, *flags]).stdout.splitlines():
        query, _, page, *_ = line.split()
        rankings[query].append(page)
    return rankings


def score_of(collection: Path, searcher: Searcher) -> float:
    """nDCG@10 with default flags."""
    queries = _records(collection / "queries.jsonl")
    return ndcg(collection, {each["_id"]: [url for url, _ in searcher.top(each["text"])] for each in queries})


def held_out_weights(folders: Mapping[Path, Path], peers: Mapping[Path, float]) -> dict[Path, WordWeights]:
    """For each collection, those that are best on the others, by words alone. `folders` has their indexes."""
    searchers = {collection: Searcher([folder / "chunks"]) for collection, folder in folders.items()}

    @cache
    def ratio(collection: Path, weights: WordWeights) -> float:
        searchers[collection].hybrid = None
        with weights.applied():
            return score_of(collection, searchers[collection]) / peers[collection]

    return {each: best_without(each, list(folders), WORD_WEIGHTS, ratio) for each in folders}


def report_gain(work: str, ratios: Iterable[float], percent: int | None = None) -> None:
    gain = mean(ratios)
    target, met = ("", None) if percent is None else (f"{percent}%", gain >= 1 + percent / 100)
    report(Figure(work, f"{gain - 1:+.1%}", "bm25s", gain, target, met))


def judged_collections(collections: Sequence[Path], scratch: Path) -> None:
    folders = {each: scratch / each.name for each in collections}
    peers = {each: ndcg(each, _bm25s(each)) for each in collections}
    for each, folder in folders.items():
        run([*SEINE, "index", each / "corpus.jsonl", "--dir", folder])
    ratios = []
    for each, weights in held_out_weights(folders, peers).items():
        folder, peer = folders[each], peers[each]
        with weights.applied():
            held_out = score_of(each, Searcher([folder / "chunks"]))
        shipped = ndcg(each, _seine(each, folder))
        any_word = ndcg(each, _seine(each, folder, "--syntax", "words", "--match", "any"))
        ratios.append((held_out / peer, shipped / peer, any_word / peer))
        shown = f"{shipped:.3f} ({any_word:.3f} by any word; {held_out:.3f} held out, at {tuple(weights)})"
        ratio = shipped / peer
        report(Figure(f"nDCG@10, {each.name}", shown, f"bm25s {peer:.3f}", ratio, "no worse", ratio >= 1))
    held_outs, defaults, any_words = zip(*ratios, strict=True)
    report_gain("nDCG@10, mean gain, default flags, held out", held_outs, 6)
    report_gain("nDCG@10, mean gain, default flags", defaults)
    report_gain("nDCG@10, mean gain, --syntax words --match any", any_words)


def known_pages(folder: Path) -> None:
    searcher = Searcher([folder / "chunks"])
    titles = {searcher.index.url(doc): searcher.index.title(doc) for doc in searcher.index.by_url}
    pages_with = Counter(titles.values())
    unique = [url for url, title in titles.items() if title and pages_with[title] == 1]
    sample = random.Random(0).sample(unique, min(_TITLES, len(unique)))
    share = mean([page for page, _ in searcher.top(titles[url], limit=1)] == [url] for url in sample)
    report(Figure("A page's own title finds it first", f"{share:.1%}", target="95%", met=share >= 0.95))
    for query, ending in _REFERENCE_PAGES.items():
        if any(url.endswith(ending) for url in titles):
            found = [url.endswith(ending) for url, _ in searcher.top(query, limit=100)]
            place = f"place {found.index(True) + 1}" if any(found) else "not in the first 100"
            report(Figure(f"The reference page for `{query}`", place, target="top three", met=any(found[:3])))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--crawl", type=Path, help="an indexed crawl of the docs corpus, to save making one")
    parser.add_argument("--judged-only", action="store_true", help="leave out the docs corpus")
    given = parser.parse_args()
    if data := os.environ.get("SEINE_TEST_DATA"):
        collections = sorted(path.parent for path in Path(data).glob("relevance/*/qrels.tsv"))
        with scratch_folder() as folder:
            judged_collections(collections, folder)
    else:
        print("SEINE_TEST_DATA is not set, so the judged collections are left out.", file=sys.stderr)
    if given.judged_only:
        return
    with scratch_folder() as folder:
        if not given.crawl:
            (folder / "pages").mkdir()
            write_log(folder / "pages", corpus_pages(QUICK if given.quick else ROOTS))
            run([*SEINE, "index", "--dir", folder])
        known_pages(given.crawl or folder)


if __name__ == "__main__":
    main()
