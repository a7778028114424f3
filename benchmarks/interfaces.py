"""Features through each way in (command, Python, HTTP, MCP), on a small and a large site not tuned on.

Commands and Python programs are timed whole, on one core. A request's figure is the server's CPU time.
"""

import asyncio
import random
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil
from mcp import Client, StdioServerParameters

import seine
from benchmarks.chaos.sandbox import enter_sandbox
from benchmarks.corpus import UNSEEN_ROOTS, html_root, serve_corpus
from benchmarks.crawlers import FLAT_OUT
from benchmarks.figures import Figure, arguments, report
from benchmarks.serving import serving
from benchmarks.timing import SEINE, Command, cores, plain_environment, run, scratch_folder

_CALLS = 200
_NO_NAMED_HOSTS = ("--exclude", "https://*", "--exclude", "http://[a-z]*")
_HOOKS = "def follow(url):\n    return True\ndef keep(page):\n    return bool(page.title)\n"
# What each does with every stored page.
_IN_A_LOOP = {
    "`page.body`": "page.body",
    "`page.title`": "page.title",
    "`page.text`": "page.text",
    "`page.css`": "page.css('h1').text",
    "`page.markdown` and `sections`": "page.markdown, page.sections",
    "`page.data`": "page.data",
}

Timings = Iterator[tuple[str, str]]
Call = dict[str, str]


def _commands(seed: str, scratch: Path) -> Iterator[tuple[str, Command]]:
    """In an order that gives each its work."""
    (hooks := scratch / "hooks.py").write_text(_HOOKS)
    for name, flags in {
        "--hooks": ["--hooks", hooks],
        "--assets": ["--assets", *_NO_NAMED_HOSTS],
        "--check-links": ["--check-links", *_NO_NAMED_HOSTS],
    }.items():
        yield f"crawl {name}", ["crawl", seed, *FLAT_OUT, *flags, "--dir", scratch / name.strip("-")]
    for kind in ("wacz", "mirror"):
        yield f"export {kind}", ["export", kind, scratch / f"out.{kind}", "--dir", scratch / "assets"]
    yield "export links --broken", ["export", "links", "--broken", "--dir", scratch / "check-links"]
    for name, command in {
        "crawl": ["crawl", seed, *FLAT_OUT],
        "index": ["index"],
        "search": ["search", "type:html file name"],
        "crawl --refresh": ["crawl", "--refresh"],
        "crawl --refresh --due": ["crawl", "--refresh", "--due"],
        "changes": ["changes"],
        "why": ["why", seed],
        "export markdown": ["export", "markdown", scratch / "markdown"],
        "export passages": ["export", "passages", scratch / "passages.jsonl"],
        "export csv --select": ["export", "csv", scratch / "out.csv", "--columns", "url", "--select", "a=h1"],
        "export jsonl --since": ["export", "jsonl", scratch / "out.jsonl", "--since", "2100-01-01"],
    }.items():
        yield name, [*command, "--dir", scratch / "crawl"]


def _programs(seed: str, scratch: Path) -> Iterator[tuple[str, str]]:
    stream = f"seine.stream({seed!r}, {str(scratch / 'stream')!r}, delay=0, per_host=8, progress=False)"
    yield "`seine.stream`", f"for page in {stream}: page.url"
    for name, use in _IN_A_LOOP.items():
        yield name, f"for page in seine.pages({str(scratch / 'crawl')!r}): {use}"


def _each_ms(cpu_s: Callable[[], float], call: Callable[[Call], object], calls: Sequence[Call]) -> str:
    call(calls[0])  # it may load what the others need
    before = cpu_s()
    for each in calls[1:]:
        call(each)
    return f"{(cpu_s() - before) / (len(calls) - 1) * 1e3:.1f} ms"


def _over_http(folder: Path, searches: Sequence[Call], reads: Sequence[Call]) -> Timings:
    typed = [{"q": each["query"][:-1]} for each in searches]
    asked: Mapping[str, Sequence[Call]] = {
        "/api/search": [{"q": each["query"]} for each in searches],
        "/": [{"q": each["query"]} for each in searches],
        "/api/instant": typed,
        "/api/suggest": typed,
        "/api/read": reads,
        "/stored": reads,
        "/api/why": reads,
    }
    opener = build_opener(ProxyHandler({}))
    with serving(folder) as server:

        def get(path: str, query: Call) -> bytes:
            with opener.open(f"{server.origin}{path}?{urlencode(query)}") as response:
                return bytes(response.read())

        for path, calls in asked.items():
            yield f"`GET {path}`", _each_ms(server.cpu_s, partial(get, path), calls)


async def _over_mcp(folder: Path, tools: Mapping[str, Sequence[Call]]) -> dict[str, str]:
    loop, others = asyncio.get_running_loop(), set(psutil.Process().children())
    program = StdioServerParameters(
        command=SEINE[0], args=[*SEINE[1:], "mcp", "--dir", str(folder)], env=plain_environment()
    )
    async with Client(program) as client:
        (server,) = set(psutil.Process().children()) - others

        def call(tool: str, each: Call) -> None:
            result = asyncio.run_coroutine_threadsafe(client.call_tool(tool, each), loop).result()
            if result.is_error:
                raise RuntimeError(f"{tool} of {each}: {result.content}")

        measure = partial(asyncio.to_thread, _each_ms, lambda: sum(server.cpu_times()[:2]))
        return {f"MCP `{tool}`": await measure(partial(call, tool), calls) for tool, calls in tools.items()}


def _requests(folder: Path) -> Timings:
    """Searches are the first words of titles, and reads are of those pages."""
    searcher, rng = seine.open_index(folder), random.Random(0)
    docs = rng.choices(searcher.index.by_url.tolist(), k=_CALLS)
    searches = [{"query": " ".join(searcher.index.title(doc).split()[:3]) or "index"} for doc in docs]
    reads = [{"url": searcher.index.url(doc)} for doc in docs]
    searcher.warm_up()
    yield "`Searcher.search`", _each_ms(time.process_time, lambda each: searcher.search(**each), searches)
    yield from _over_http(folder, searches, reads)
    yield from asyncio.run(_over_mcp(folder, {"search": searches, "read": reads})).items()


def _measure(package: str) -> Timings:
    measured, servers = cores()
    with serve_corpus([package], on=servers) as served, scratch_folder() as scratch:
        (seed,) = served.seeds
        for name, command in _commands(seed, scratch):
            result = run([*SEINE, *command], on=measured, expect=(0, 1))
            yield f"`seine {name}`", f"{result.cpu_s:.1f} s, {result.peak_mb:.0f} MB"
        for name, code in _programs(seed, scratch):
            result = run([sys.executable, "-c", f"import seine\n{code}"], on=measured)
            yield name, f"{result.cpu_s:.1f} s, {result.peak_mb:.0f} MB"
        yield "Pages", f"{sum(1 for _ in seine.pages(scratch / 'crawl')):,}"
        yield from _requests(scratch / "crawl")


def main() -> None:
    options = arguments(__doc__).parse_args()
    packages = list(UNSEEN_ROOTS)[: 1 if options.quick else None]
    for package in packages:
        html_root(package)
    enter_sandbox()  # the pages name other sites
    for package in packages:
        for work, figure in _measure(package):
            report(Figure(f"{work}, {package}", figure))


if __name__ == "__main__":
    main()
