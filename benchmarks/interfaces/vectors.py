"""Search by meaning with the default model: embedding a folder, keeping it up to date, and searching it.

The large input takes some minutes of CPU time to embed.
"""

import shutil
from functools import partial
from pathlib import Path

import seine
from benchmarks.corpus import html_root
from benchmarks.interfaces.calls import Timings, text_words, time_command, time_program, time_requests
from benchmarks.timing import cache_folder, scratch_folder
from seine.indexing.model_source import DEFAULT_MODEL, model_folder

_PREFIX = "https://example.org/"  # a server reads no page by a `file:` address
_QUESTION = "how can I take back a change that was wrong"


def _model() -> Path:
    """A copy, as the hub cannot be asked during the measuring."""
    folder = cache_folder() / "default-model"
    if not folder.is_dir():
        with scratch_folder() as scratch:
            shutil.copytree(model_folder(DEFAULT_MODEL), scratch / "model").rename(folder)
    return folder


def _fetched(package: str, part: str = "") -> Path:
    _model()
    return html_root(package) / part


INPUTS = {
    "Rust's embedded book": partial(_fetched, "rust-doc", "embedded-book"),
    "Git's manual": partial(_fetched, "git-doc"),
}


def measure(site: Path) -> Timings:
    with scratch_folder() as scratch:
        folder, pages = scratch / "index", scratch / "pages"
        for path in site.rglob("*.html"):
            (copy := pages / path.relative_to(site)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        command = partial(time_command, "index", "--dir", folder)
        search = partial(time_command, "search", _QUESTION, "--dir", folder)
        yield "`seine index`, words alone", command(pages, "--url-prefix", _PREFIX)
        yield "`seine search`, words alone", search()
        yield "`seine index --semantic`", command("--model", _model())
        yield "`seine index`, no change", command()
        index = seine.open_index(folder).index
        indexed = (pages / index.url(doc).removeprefix(_PREFIX) for doc in index.by_url.tolist())
        changed = max(indexed, key=lambda path: path.stat().st_size)
        changed.write_bytes(changed.read_bytes().replace(b"</p>", b" One more sentence.</p>", 1))
        yield "`seine index`, one page changed", command()
        yield "`seine index --rebuild`", command("--rebuild")
        yield (
            "`seine.build_index`, no change",
            time_program(f"seine.build_index({str(folder)!r}, progress=False)"),
        )
        yield "`seine search`", search()
        searcher = seine.open_index(folder)
        if not searcher.hybrid:
            raise RuntimeError("the index is searched by words alone")
        yield "Pages and passages", f"{searcher.index.pages:,}, {len(searcher.hybrid.vectors.places):,}"
        yield from time_requests(folder, text_words)
