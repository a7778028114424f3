import asyncio

import redis

from indexer import Document
from seine.settings import Settings
from seine.web import cache
from tests.support.commands import wait_until
from tests.support.in_memory import write_index


def hits_of(server):
    lines = server.get("/metrics").text.splitlines()
    return sum(
        float(line.split()[1]) for line in lines if line.startswith('seine_search_cache_total{result="hit')
    )


def test_servers_share_results_that_are_never_stale_and_outlive_redis(serve, new_redis, tmp_path):
    password, chunks = "p@ss/w#rd", tmp_path / "chunks"
    shared = new_redis("--requirepass", password)
    client = redis.Redis(port=shared.port, password=password)
    write_index(chunks, [[Document("https://old.test/", "Old", "tide")]])
    first = serve("--chunks", chunks, "--redis", f"redis://:p%40ss%2Fw%23rd@127.0.0.1:{shared.port}")
    (tmp_path / ".env").write_text(f"REDIS_HOST=127.0.0.1:{shared.port}\nREDIS_PASSWORD='{password}'\n")
    second = serve("--chunks", chunks, cwd=tmp_path)

    wait_until(lambda: first.urls("tide") and client.dbsize())
    wait_until(lambda: second.urls("tide") == ["https://old.test/"] and hits_of(second))
    assert second.get("/s", word="tide").json[0]["url"] == "https://old.test/"
    assert second.urls("tide", offset=1) == []

    version = second.status["index"]["version"]
    write_index(chunks, [[Document("https://new.test/", "New", "tide")]])
    wait_until(lambda: second.status["index"]["version"] != version)
    assert second.urls("tide") == ["https://new.test/"]

    shared.kill()
    wait_until(lambda: second.urls("tide") == ["https://new.test/"] and "without the result" in second.log)
    assert password not in second.log
    assert serve("--chunks", chunks, "--redis", shared.url).urls("tide") == ["https://new.test/"]


def test_the_cache_is_bounded_and_a_shared_slot_never_gives_another_key_s_result(new_redis, monkeypatch):
    monkeypatch.setattr(cache, "SLOTS", 4)
    monkeypatch.setattr(cache, "_PATIENCE_S", 60)
    shared = new_redis()

    async def scenario():
        results = cache.ResultCache(shared.url)
        for number in range(40):
            results.put(f"key {number}", b"%d" % number)
        results.put("large", bytes(cache.MAX_ENTRY_BYTES + 1))
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})
        assert await results.get("large") is None
        return {number: found for number in range(40) if (found := await results.get(f"key {number}"))}

    kept = asyncio.run(scenario())
    assert len(kept) == shared.client.dbsize() == 4
    assert all(found == b"%d" % number for number, found in kept.items())
    assert all(shared.client.ttl(key) > 0 for key in shared.client.scan_iter())


def test_redis_host_may_come_with_its_scheme():
    variables = {"REDIS_HOST": "rediss://cache.test", "REDIS_PASSWORD": "pw"}
    assert cache.cache_url(Settings(), variables) == "rediss://:pw@cache.test:6379"
