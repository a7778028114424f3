"""Timing one use of a feature: as a command, as a Python program, or as a request to a server."""

import asyncio
import random
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil
from mcp import Client, StdioServerParameters

import seine
from benchmarks.serving import serving
from benchmarks.timing import SEINE, Command, cores, plain_environment, run, wait_for
from indexer import IndexReader
from seine.folder import Folder

_CALLS = 200

Timings = Iterator[tuple[str, str]]
Call = dict[str, str]


def _orphans_cpu_s() -> float:
    """A worker's reader of documents outlives it by a moment, so the sandbox's process 1 gets its time."""
    times = psutil.Process(1).cpu_times()
    return times.children_user + times.children_system


def _whole(command: Command, expect: Collection[int] = (0,)) -> str:
    others, before = set(psutil.pids()), _orphans_cpu_s()
    result = run(command, on=cores()[0], expect=expect)
    wait_for(lambda: others.issuperset(psutil.pids()), "the command's processes to end")
    return f"{result.cpu_s + _orphans_cpu_s() - before:.1f} s, {result.peak_mb:.0f} MB"


def time_command(*words: str | int | float | Path, expect: Collection[int] = (0,)) -> str:
    return _whole([*SEINE, *words], expect)


def time_program(code: str) -> str:
    return _whole([sys.executable, "-c", f"import seine\n{code}"])


def _each_ms(cpu_s: Callable[[], float], call: Callable[[Call], object], calls: Sequence[Call]) -> str:
    call(calls[0])  # it may load what the others need
    before = cpu_s()
    for each in calls[1:]:
        call(each)
    return f"{(cpu_s() - before) / (len(calls) - 1) * 1e3:.1f} ms"


def _over_http(folder: Path, searches: Sequence[Call], reads: Sequence[Call]) -> Timings:
    typed = [{"q": each["query"][:-1]} for each in searches]
    asked: dict[str, Sequence[Call]] = {
        "/api/search": [{"q": each["query"]} for each in searches],
        "/": [{"q": each["query"]} for each in searches],
        "/api/instant": typed,
        "/api/suggest": typed,
        "/api/read": reads,
        "/stored": reads,
    }
    if Folder(folder).pages.is_dir():  # only a crawl can answer
        asked["/api/why"] = reads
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


def title_words(index: IndexReader, doc: int, _rng: random.Random) -> str:
    return " ".join(index.title(doc).split()[:3]) or "index"


def text_words(index: IndexReader, doc: int, rng: random.Random) -> str:
    """Six words from anywhere in the page, which is enough for meaning to have its full weight."""
    chunk, number = index.locate(doc)
    words = [word.lower() for word in chunk.text(number).split() if word.isalpha()]
    start = rng.randrange(max(1, len(words) - 5))
    return " ".join(words[start : start + 6]) or "index"


def time_requests(folder: Path, query_for: Callable[[IndexReader, int, random.Random], str]) -> Timings:
    """Searches are for random pages, and reads are of those pages."""
    searcher, rng = seine.open_index(folder), random.Random(0)
    docs = rng.choices(searcher.index.by_url.tolist(), k=_CALLS)
    searches = [{"query": query_for(searcher.index, doc, rng)} for doc in docs]
    reads = [{"url": searcher.index.url(doc)} for doc in docs]
    searcher.warm_up()
    yield "`Searcher.search`", _each_ms(time.process_time, lambda each: searcher.search(**each), searches)
    yield from _over_http(folder, searches, reads)
    yield from asyncio.run(_over_mcp(folder, {"search": searches, "read": reads})).items()
