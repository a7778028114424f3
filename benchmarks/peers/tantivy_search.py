"""tantivy answering a file of queries with TREC lines, without counting matches.

Usage: tantivy_search.py INDEX QUERIES. The index is tantivy_index.py's, made with --no-store so that a
hit's address is as quick to fetch as tantivy can make it.
"""

import sys
from pathlib import Path

import tantivy

FIELDS = ["title", "text"]


def main(folder: str, queries: Path) -> None:
    index = tantivy.Index.open(folder)
    searcher = index.searcher()
    for number, line in enumerate(queries.read_text(encoding="utf-8").splitlines(), 1):
        hits = searcher.search(index.parse_query(line, FIELDS), 10, count=False).hits
        lines = [
            f"{number} Q0 {searcher.doc(address).get_first('url')} {rank} {score:.8g} tantivy\n"
            for rank, (score, address) in enumerate(hits, 1)
        ]
        sys.stdout.write("".join(lines))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
