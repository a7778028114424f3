"""PDF, EPUB and office files out of Debian's packages, from a folder and through a crawl."""

import subprocess
from functools import partial
from pathlib import Path

import seine
from benchmarks.corpus import serve_folders
from benchmarks.crawlers import FLAT_OUT
from benchmarks.interfaces.calls import Timings, text_words, time_command, time_program, time_requests
from benchmarks.timing import cache_folder, cores, scratch_folder
from parser.sniffing import OFFICE_TYPES

# Each suffix has a folder, so that a kind can be timed alone.
_KINDS = {f".{suffix}": "office" for suffix in OFFICE_TYPES} | {".pdf": "pdf", ".epub": "epub"}
_PACKAGES = {
    "few documents": "developers-reference python-odf-doc r-cran-officer r-cran-readxl",
    "many documents": "debian-history debmake-doc live-manual-epub live-manual-odf r-doc-pdf",
}


def _fetched(name: str) -> Path:
    """The first call fetches and unpacks the packages, which needs Debian 12."""
    root = cache_folder() / name.replace(" ", "-")
    if not root.is_dir():
        with scratch_folder() as scratch:
            subprocess.run(
                ["apt-get", "download", *_PACKAGES[name].split()], cwd=scratch, check=True, stdout=2
            )
            for package in scratch.glob("*.deb"):
                subprocess.run(["dpkg", "-x", package, scratch / "files"], check=True)
            for number, path in enumerate(sorted((scratch / "files").rglob("*"))):
                if path.suffix in _KINDS and path.is_file() and not path.is_symlink():
                    (folder := scratch / "kept" / _KINDS[path.suffix]).mkdir(parents=True, exist_ok=True)
                    path.rename(folder / f"{number}-{path.name}")
            (scratch / "kept").rename(root)
    return root


INPUTS = {name: partial(_fetched, name) for name in _PACKAGES}


def measure(files: Path) -> Timings:
    with serve_folders([files], on=cores()[1]) as served, scratch_folder() as scratch:
        for kind in sorted(files.iterdir()):
            sizes = [path.stat().st_size for path in kind.iterdir()]
            yield f"Files, {kind.name}", f"{len(sizes)}, {sum(sizes) / 1e6:.1f} MB"
            yield (
                f"`seine index FOLDER`, {kind.name}",
                time_command("index", kind, "--dir", scratch / kind.name),
            )
        folder, crawl = scratch / "folder", scratch / "crawl"
        build = f"seine.build_index({str(folder)!r}, sources={str(files)!r}, progress=False)"
        yield "`seine.build_index` of all", time_program(build)
        yield "`seine index`, no change", time_command("index", "--dir", folder)
        for name, command in {
            "crawl": ["crawl", *served.seeds, *FLAT_OUT],
            "index": ["index"],
            "search": ["search", "type:pdf file name"],
            "export markdown": ["export", "markdown", scratch / "markdown"],
            "export passages": ["export", "passages", scratch / "passages.jsonl"],
        }.items():
            yield f"`seine {name}`", time_command(*command, "--dir", crawl)
        yield "`page.text`", time_program(f"for page in seine.pages({str(crawl)!r}): page.text")
        yield "Pages in the index", f"{seine.open_index(crawl).index.pages:,}"
        yield from time_requests(crawl, text_words)
