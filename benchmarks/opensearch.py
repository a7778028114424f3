"""Two instances export four manuals to two OpenSearch nodes, through kills. Then the template is scored.

It needs `OPENSEARCH_HOME`: see CONTRIBUTING.md.
"""

import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

from opensearchpy import TransportError, helpers

from benchmarks.corpus import QUICK
from benchmarks.figures import Figure, arguments, report
from benchmarks.lookup_queries import INDEX_PAGES, SITES, mean_shares, shares_by_kind
from benchmarks.opensearch_nodes import Node, running_nodes
from benchmarks.texts import corpus_pages, write_log
from benchmarks.timing import SEINE, plain_environment, run, scratch_folder, wait_for
from checkpoint import current_pages
from seine.exports.opensearch.documents import render

_INDEX = "docs"
_PATIENCE_S = 900


def _wait_for_pages(client: Any, pages: float) -> None:
    def has_them() -> bool:
        time.sleep(0.5)
        with suppress(TransportError):
            client.indices.refresh(index=_INDEX)
            return bool(client.count(index=f"{_INDEX}-pages")["count"] >= pages)
        return False

    wait_for(has_them, f"{pages:,.0f} pages in OpenSearch", _PATIENCE_S)


def _export_through_kills(nodes: list[Node], folders: list[Path], pages: int) -> None:
    """A node dies after a quarter of the pages, and stays down. After half, an export is killed too."""
    address = f"http://{','.join(f'127.0.0.1:{node.port}' for node in nodes)}/{_INDEX}"

    def start(folder: Path) -> subprocess.Popen[bytes]:
        command = [*SEINE, "export", "opensearch", address, "--dir", folder, "--workers", "1"]
        return subprocess.Popen(list(map(str, command)), env=plain_environment())

    began, exports = time.perf_counter(), list(map(start, folders))
    try:
        _wait_for_pages(nodes[0].client, pages / 4)
        nodes[1].kill()
        _wait_for_pages(nodes[0].client, pages / 2)
        exports[0].kill()
        exports[0].wait()
        exports[0] = start(folders[0])
        if any(codes := [each.wait() for each in exports]):
            raise SystemExit(f"the exports ended with {codes}")
    finally:
        for each in exports:
            each.kill()
    report(
        Figure(
            f"Export {pages:,} pages, with a node and an export killed",
            f"{time.perf_counter() - began:.0f} s",
        )
    )
    nodes[1].start()
    nodes[1].wait_for_cluster(len(nodes))
    wait_for(lambda: nodes[0].client.cluster.health()["status"] == "green", "the second copy", _PATIENCE_S)
    again = run([*SEINE, "export", "opensearch", address, "--dir", folders[0]])
    report(Figure("Export again, with nothing new", f"{again.cpu_s:.1f} s of CPU"))


def _check(nodes: list[Node], folders: list[Path]) -> None:
    """Each node's own copy must have every page once, with all its sections."""
    rendered = (
        (page.url, render(page, "").fields) for page in current_pages([each / "pages" for each in folders])
    )
    expected = Counter((url, fields.count(b'"link":')) for url, fields in rendered if fields)
    for number, node in enumerate(nodes, 1):
        query = {"_source": ["url", "sections.link"]}
        hits = helpers.scan(node.client, query, index=f"{_INDEX}-pages", preference="_only_local", size=200)
        found = Counter((hit["_source"]["url"], len(hit["_source"]["sections"])) for hit in hits)
        sections = sum(count * copies for (_, count), copies in found.items())
        result = f"{found.total():,} pages, {sections:,} sections"
        report(Figure(f"On node {number}", result, target="none missing or doubled", met=found == expected))


def _score(client: Any, packages: list[str], count: int) -> None:
    times_s, by_site = [], []

    def first_link(query: str) -> str:
        began = time.perf_counter()
        found = client.search_template(index=_INDEX, body={"id": _INDEX, "params": {"q": query, "size": 1}})
        times_s.append(time.perf_counter() - began)
        best = (hit["inner_hits"]["best"]["hits"]["hits"][0] for hit in found["hits"]["hits"])
        return next((section["_source"]["link"] for section in best), "")

    for package in packages:
        by_site.append(mean_shares(shares_by_kind(package, count, first_link).values()))
        report(Figure(f"Right page; section: {package}", "{:.1%}; {:.1%}".format(*by_site[-1])))
    report(Figure("Look-ups, right page; section", "{:.1%}; {:.1%}".format(*mean_shares(by_site))))
    report(Figure("A look-up, at the median", f"{median(times_s) * 1000:.0f} ms"))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--queries", type=int, default=600, help="for each site (600)")
    given = parser.parse_args()
    packages = list(QUICK if given.quick else SITES)
    pages = [page for page in corpus_pages(packages) if not INDEX_PAGES.search(page[0])]
    with scratch_folder() as scratch, running_nodes(2) as nodes:
        folders = [scratch / f"instance{number}" for number in range(2)]
        for number, folder in enumerate(folders):
            (folder / "pages").mkdir(parents=True)
            write_log(folder / "pages", pages[number::2])
        _export_through_kills(nodes, folders, len(pages))
        _check(nodes, folders)
        _score(nodes[0].client, packages, given.queries)


if __name__ == "__main__":
    main()
