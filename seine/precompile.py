"""`python -m seine.precompile`: compile the kernels, so that no first `index` or `search` has to."""

import tempfile
from pathlib import Path

from indexer.vectors.reader import compile_kernels
from seine.api import build_index, open_index

_WORDS = " ".join(f"word{number}" for number in range(100))
_PAGE = f'<title>Page</title><h1 id="top">Wi-Fi and snake_case</h1><p>{_WORDS} <a href="0.html">café</a>'


def precompile() -> None:
    """Build, update and search a small index, and compile what a search by meaning adds to that."""
    with tempfile.TemporaryDirectory() as scratch:
        pages, chunks = Path(scratch, "pages"), Path(scratch, "chunks")
        pages.mkdir()
        for number in range(3):
            (pages / f"{number}.html").write_text(_PAGE, encoding="utf-8")
        build_index(sources=pages, chunks=chunks, workers=1, progress=False)
        (pages / "2.html").unlink()  # so that its chunk is merged
        build_index(sources=pages, chunks=chunks, workers=1, progress=False)
        open_index(chunks=chunks).warm_up()
    compile_kernels()


if __name__ == "__main__":
    precompile()
