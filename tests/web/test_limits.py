"""What a client can make the server hold or do."""

import asyncio
import gc
import socket
import weakref
from contextlib import ExitStack, suppress
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from querier import Searcher
from querier.budget import Budget, OverBudget, check_budget, within
from seine.web import origin_indexes
from seine.web.api.errors import HttpError
from seine.web.api.requests import MAX_PART_BYTES
from seine.web.connections import MAX_HELD_BYTES, Connection, ConnectionTable
from seine.web.search_executor import QueryCost, SearchExecutor

HEADER = b"X-Filler: " + b"a" * 120_000 + b"\r\n"


@pytest.mark.parametrize(("connections", "headers"), [(50, 100), (700, 3)])
def test_unfinished_requests_hold_bounded_memory(library, connections, headers):
    process = psutil.Process(library.process.pid)
    before = process.memory_info().rss
    with ExitStack() as stack:
        for _ in range(connections):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", library.port)))
            with suppress(ConnectionError):
                client.sendall(b"GET / HTTP/1.1\r\n" + HEADER * headers)
            library.get("/healthz")
        assert len(library.urls("river")) == 3
        assert process.memory_info().rss - before < 2.5 * MAX_HELD_BYTES


def test_a_connection_may_go_on_sending_the_largest_requests(library):
    connection = library.connect()
    for _ in range(12):
        filler = "a" * (MAX_PART_BYTES - 100)
        connection.request(
            "POST", f"/search?x={filler}", f'{{"SearchTerm": "river", "x": "{filler}"}}', {"Referer": filler}
        )
        with connection.getresponse() as response:
            assert "canoe" in response.read().decode()


def test_a_person_gets_a_page_for_an_address_that_is_too_long_and_for_a_bug(library):
    answer = library.get("/", q="a" * MAX_PART_BYTES)
    assert (answer.status, answer.headers.get_content_type()) == (400, "text/html")
    assert "The address or a header is over" in answer.text

    async def failed(accept):
        request = make_mocked_request("GET", "/documents/a", {"Accept": accept}, writer=Mock(output_size=0))
        return Connection(web.Server(Mock()), ConnectionTable(1)).handle_error(request, 500, KeyError())

    assert b'href="../">Back to search' in asyncio.run(failed("text/html")).body
    assert asyncio.run(failed("*/*")).content_type == "application/json"


def test_origins_in_turn_get_a_bounded_share_of_memory_and_time(chunks, monkeypatch):
    async def ask_in_turn():
        for origin in ["https://fish.test", "https://boats.test", "https://sea.test"] * 2:
            await indexes.searcher_for(origin, whole)

    def open_slowly(*_, origin):
        opened.append(clock.now)
        clock.now += 10
        return whole

    async def sleep(wait_s):
        clock.now += wait_s

    whole, opened = Searcher([chunks]), []
    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now)
    indexes = origin_indexes.OriginIndexes(SimpleNamespace(searched=[chunks]))
    monkeypatch.setattr("seine.searching.opening.open_searcher", open_slowly)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    for name, value in {"time": clock, "MAX_ORIGINS": 2, "_pages_under": lambda *_: 1}.items():
        monkeypatch.setattr(origin_indexes, name, value)
    asyncio.run(ask_in_turn())
    assert opened == [1000, 1020, 1060, 1100, 1140, 1180]


def test_those_that_have_held_on_longest_make_room():
    class Client:
        def drop(self):
            dropped.append(clients.index(self))
            table.remove(self)

    table, clients, dropped = ConnectionTable(3), [Client() for _ in range(4)], []
    for number in (0, 1, 2, 0, 3):
        table.note_activity(clients[number])
    assert dropped == [1]
    for number in (3, 0, 3, 2):
        table.hold(clients[number], MAX_HELD_BYTES // 2)
    assert dropped == [1, 3]


def test_a_job_moves_to_the_queue_that_its_cost_needs():
    async def tries(**cost):
        made = []
        await SearchExecutor().run(lambda: made.append(1) or check_budget(**cost), QueryCost.QUICK, 5_000_000)
        return len(made)

    costs = [{}, {"ahead_s": 0.2}, {"ahead_s": 2}, {"prefix_pages": 5_000_000}]
    assert [asyncio.run(tries(**cost)) for cost in costs] == [1, 2, 3, 3]
    for cost, problem in (
        ({"ahead_s": 60}, "would take over 10 s"),
        ({"prefix_pages": 5_000_001}, "too many"),
    ):
        with pytest.raises(HttpError, match=problem):
            asyncio.run(tries(**cost))


def test_what_a_broken_off_job_held_is_freed_without_a_collection():
    held = []

    def job():
        plan = np.zeros(10)
        held.append(weakref.ref(plan))
        check_budget(ahead_s=2)

    async def still_held():
        await SearchExecutor().run(job, QueryCost.QUICK, 0)
        return [each() is not None for each in held]

    gc.disable()
    try:
        assert asyncio.run(still_held()) == [False] * 3
    finally:
        gc.enable()


def test_searches_are_charged_for_their_prefixes_and_phrases(chunks, monkeypatch):
    def total(query):
        return within(Budget(1000.0, 30), lambda: searcher.search(query).total)

    searcher = Searcher([chunks])
    assert total("entry*") == 25
    with pytest.raises(OverBudget, match="too many pages"):
        total("entry* logb*")
    monkeypatch.setattr("querier.planning.cost._POSITION_BYTE_S", 1000.0)
    assert total("wave logbook") == 25
    for query in ('"wave wave"', 'logbook -"port wave"'):
        with pytest.raises(OverBudget, match="would take over"):
            total(query)
    assert searcher.search('"wave wave"').total == 24
