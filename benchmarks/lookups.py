"""Look-ups in documentation: how often the first result is the page and the section that its authors named.

The peer is a plain tantivy index of sections. Seine's weights were chosen on PostgreSQL and Python.
"""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from benchmarks.corpus import QUICK
from benchmarks.figures import Figure, arguments, report
from benchmarks.lookup_queries import INDEX_PAGES, SITES, mean_shares, shares_by_kind
from benchmarks.peers.tantivy_sections import SectionIndex
from benchmarks.texts import corpus_pages, write_log
from benchmarks.timing import SEINE, run, scratch_folder
from querier import Searcher

_TARGETS = {"right page first": 0.92, "right section": 0.87}


def compare(searcher: Searcher, peer: SectionIndex, packages: Sequence[str], count: int) -> None:
    def first_link(query: str) -> str:
        return next((hit.link for hit in searcher.search(query, limit=1).hits), "")

    by_site = []
    for package in packages:
        ours, theirs = (shares_by_kind(package, count, each) for each in (first_link, peer.first_link))
        for kind in ours:
            shown = ["{:.1%}; {:.1%}".format(*shares[kind]) for shares in (ours, theirs)]
            report(Figure(f"Right page; section: {package}, {kind}", shown[0], f"tantivy {shown[1]}"))
        by_site.append(mean_shares(ours[kind] + theirs[kind] for kind in ours))
    means = mean_shares(by_site)
    for (name, target), share, peers in zip(_TARGETS.items(), means[:2], means[2:], strict=True):
        figures = f"{share:.1%}", f"tantivy {peers:.1%}", share / peers, f"{target:.0%}", share >= target
        report(Figure(f"Look-ups, {name}", *figures))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--crawl", type=Path, help="a folder in which to keep the index between runs")
    parser.add_argument("--queries", type=int, default=600, help="for each site (600)")
    given = parser.parse_args()
    packages = QUICK if given.quick else list(SITES)
    with scratch_folder() as scratch:
        folder = given.crawl or scratch
        if not (folder / "pages").exists():
            (folder / "pages").mkdir(parents=True)
            write_log(
                folder / "pages", [page for page in corpus_pages(packages) if not INDEX_PAGES.search(page[0])]
            )
        run([*SEINE, "index", "--dir", folder])
        searcher = Searcher([folder / "chunks"])
        (scratch / "peer").mkdir()
        pages = chain.from_iterable(chunk.documents(range(chunk.size)) for chunk in searcher.index.chunks)
        compare(searcher, SectionIndex(scratch / "peer", pages), packages, given.queries)


if __name__ == "__main__":
    main()
