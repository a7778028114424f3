"""Each command and endpoint on a crawl, and on one ten times as large. None should grow more than tenfold.

Commands are timed whole, in CPU seconds, so their start-up is included.
"""

import time
from collections.abc import Iterator
from statistics import median
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks.crawlers import FLAT_OUT
from benchmarks.figures import Figure, arguments, report
from benchmarks.serving import serving
from benchmarks.timing import SEINE, Command, run, scratch_folder
from benchmarks.web import Web, serve_web
from benchmarks.web.model import WORDS

_HOSTS = 20
_REQUESTS = 5
_MOST_GROWTH = 12  # tenfold, with room for sorting and for noise


def _request_s(url: str) -> float:
    began = time.perf_counter()
    with build_opener(ProxyHandler({})).open(url) as response:
        response.read()
    return time.perf_counter() - began


def _measure(pages: int) -> Iterator[tuple[str, float]]:
    web = Web(hosts=_HOSTS, pages_per_host=pages // _HOSTS)
    with scratch_folder() as scratch, serve_web(web, scratch) as served:
        folder, deepest = scratch / "crawl", served.web.url(0, web.pages_per_host - 1)
        commands: dict[str, Command] = {
            "`crawl`": ["crawl", "--seeds", served.seeds_file, *FLAT_OUT],
            "`crawl`, already finished": ["crawl"],
            "`index`, with PageRank": ["index"],
            "`crawl --refresh`": ["crawl", "--refresh"],
            "`index`, nothing new": ["index"],
            "`status`": ["status"],
            "`why`": ["why", deepest],
            "`verify`": ["verify"],
            "`compact`": ["compact"],
            "`search` for a prefix": ["search", f"{WORDS[0][:2]}*"],
            "`block` a site": ["block", served.web.seeds[1]],
            "`index`, which rewrites chunks without it": ["index"],
        }
        for name, command in commands.items():
            yield name, run([*SEINE, *command, "--dir", folder]).cpu_s
        requests = {
            "/api/search": [{"q": f"{word} {WORDS[0]}"} for word in WORDS[1 : 1 + _REQUESTS]],
            "/api/suggest": [{"q": word[:3]} for word in WORDS[:_REQUESTS]],
            "/": [{"q": f"{word}x"} for word in WORDS[:_REQUESTS]],
            "/api/why": [{"url": deepest}] * _REQUESTS,
            "/dashboard": [{}] * _REQUESTS,
            "/metrics": [{}] * _REQUESTS,
        }
        with serving(folder) as server:
            for path, queries in requests.items():
                yield (
                    f"`GET {path}`",
                    median(_request_s(f"{server.origin}{path}?{urlencode(each)}") for each in queries),
                )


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
