"""Each command and endpoint on a crawl, and on one ten times as large. None should grow more than tenfold.

Commands are timed whole, in CPU seconds, so their start-up is included.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.crawlers import FLAT_OUT
from benchmarks.exports import OUTPUTS
from benchmarks.figures import Figure, arguments, report
from benchmarks.serving import serving
from benchmarks.timing import SEINE, Command, run, scratch_folder
from benchmarks.web import Web, serve_web
from benchmarks.web.model import WORDS

_HOSTS = 20
_REQUESTS = 5
_MOST_GROWTH = 12  # tenfold, with room for sorting and for noise


def _commands(web: Web, seeds: Path, scratch: Path) -> Iterator[tuple[str, Command]]:
    """In an order that gives each its work. One without a name only prepares the next."""

    def one_more_page(number: int) -> Path:
        path = scratch / f"page-{number}.jsonl"
        path.write_text(json.dumps({"url": f"http://more.test/{number}", "title": "", "text": WORDS[0]}))
        return path

    yield "`crawl`", ["crawl", "--seeds", seeds, *FLAT_OUT]
    yield "`crawl`, already finished", ["crawl"]
    yield "`index`", ["index"]
    yield "`crawl --refresh`", ["crawl", "--refresh"]
    yield "`index`, nothing new", ["index"]
    yield "`index`, one more page: PageRank and the rest of the sidecar", ["index", one_more_page(0)]
    for number in (1, 2):
        yield "", ["index", one_more_page(number)]
    yield "`index`, which merges four small chunks", ["index", one_more_page(3)]
    yield "`status`", ["status"]
    yield "`why`", ["why", web.url(0, web.pages_per_host - 1)]
    yield "`verify`", ["verify"]
    yield "`compact`", ["compact"]
    yield "`search` for a prefix", ["search", f"{WORDS[0][:2]}*"]
    yield "`search` with a spelling suggestion", ["search", f"{WORDS[0]}x"]
    for name, output in OUTPUTS.items():
        yield f"`export {name}`", ["export", name, scratch / output]
    yield "`export links --broken`", ["export", "links", "--broken"]
    yield "`pause`", ["pause"]
    yield "", ["resume"]
    yield "`block` a site", ["block", web.seeds[1]]
    yield "`index`, which merges every chunk anew without it", ["index"]


def _requests(web: Web, origin: str) -> Iterator[tuple[str, list[Request]]]:
    words, deepest = WORDS[1 : 1 + _REQUESTS], web.url(0, web.pages_per_host - 1)
    queries: dict[str, list[dict[str, str]]] = {
        "/api/search": [{"q": f"{word} {WORDS[0]}"} for word in words],
        "/api/suggest": [{"q": word[:3]} for word in words],
        "/s": [{"word": word} for word in words],
        "/": [{"q": f"{word}x"} for word in words],
        "/stored": [{"url": deepest, "q": word} for word in words],
        "/api/why": [{"url": deepest}] * _REQUESTS,
    }
    for path in (*queries, "/api/status", "/dashboard", "/metrics", "/healthz", "/index.tar"):
        urls = [f"{origin}{path}?{urlencode(query)}" for query in queries.get(path, [{}] * _REQUESTS)]
        yield f"`GET {path}`", list(map(Request, urls))
    bodies = (json.dumps({"SearchTerm": word}).encode() for word in words)
    headers = {"Content-Type": "application/json"}
    yield "`POST /search`", [Request(f"{origin}/search", body, headers) for body in bodies]


def _request_s(request: Request) -> float:
    began = time.perf_counter()
    with build_opener(ProxyHandler({})).open(request) as response:
        response.read()
    return time.perf_counter() - began


def _measure(pages: int) -> Iterator[tuple[str, float]]:
    web = Web(hosts=_HOSTS, pages_per_host=pages // _HOSTS)
    with scratch_folder() as scratch, serve_web(web, scratch) as served:
        folder, store = scratch / "crawl", (scratch / "store").as_uri()
        for name, command in _commands(served.web, served.seeds_file, scratch):
            cpu_s = run([*SEINE, *command, "--dir", folder]).cpu_s
            if name:
                yield name, cpu_s
        with serving(folder) as server:
            for name, requests in _requests(served.web, server.origin):
                yield name, median(map(_request_s, requests))
        yield "`push`", run([*SEINE, "push", store, "--dir", folder]).cpu_s
        yield "`pull`", run([*SEINE, "pull", store, "--dir", scratch / "pulled"]).cpu_s


def main() -> None:
    pages = 500 if arguments(__doc__).parse_args().quick else 5000
    dict(_measure(_HOSTS * 2))  # compiles the kernels, if they are not compiled yet
    usual, tenfold = dict(_measure(pages)), dict(_measure(10 * pages))
    for name, seconds in usual.items():
        growth = tenfold[name] / seconds
        times = f"{seconds:.3g} s and {tenfold[name]:.3g} s ({growth:.1f} times)"
        work = f"{name}, {pages:,} and {10 * pages:,} pages"
        report(Figure(work, times, target="no more than tenfold", met=growth <= _MOST_GROWTH))


if __name__ == "__main__":
    main()
