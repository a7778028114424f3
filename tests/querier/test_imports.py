import subprocess
import sys


def test_searching_loads_neither_the_index_writer_nor_the_parsers():
    unwanted = {"indexer.write", "indexer.sources", "turbohtml", "sqlite3"}
    code = f"import sys, querier.searcher, seine.searching.opening; print(*{unwanted} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
