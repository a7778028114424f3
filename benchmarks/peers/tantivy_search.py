"""tantivy answering a file of queries with TREC lines: the top 10 by BM25 on one field.

It counts no matches, reads no stored document, and takes URLs from a table. Unlike Seine it neither folds
copies nor discounts boilerplate. It does score stop words, to which Seine gives no weight among other words.

This measures tantivy as Python can use it. Even without a count the binding wraps `TopDocs` in a
`MultiCollector`, which scores every match. From Rust, block-max WAND would skip many of them.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path

import tantivy


class Peer:
    """An index that `tantivy_index.py --for-search` made."""

    def __init__(self, folder: Path) -> None:
        self._urls = (folder / "urls.txt").read_text(encoding="utf-8").splitlines()
        self._index = tantivy.Index.open(str(folder))
        self._index.config_reader("manual")  # no thread watches for commits
        self._searcher = self._index.searcher()

    def trec(self, query_id: int, query: str, limit: int = 10) -> str:
        hits = self._searcher.search(self._index.parse_query(query, ["text"]), limit, count=False).hits
        urls = self._urls
        return "".join(
            [
                f"{query_id} Q0 {urls[address.doc]} {rank} {score:.8g} tantivy\n"
                for rank, (score, address) in enumerate(hits, 1)
            ]
        )


def main() -> None:
    parser = ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("index", type=Path)
    parser.add_argument("queries", type=Path, help="a query a line")
    options = parser.parse_args()
    peer = Peer(options.index)
    for number, query in enumerate(options.queries.read_text(encoding="utf-8").splitlines(), 1):
        sys.stdout.write(peer.trec(number, query))


if __name__ == "__main__":
    main()
