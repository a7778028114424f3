"""A result cache in Redis, shared by several servers.

A key holds the index's version, so an entry is never stale. Keys share a fixed number of slots, and a
newcomer takes the slot. That bound needs no eviction policy, which a Redis with a frontier must not have.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from hashlib import blake2b
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

import frontier
from seine.settings import Settings
from seine.terminal import log

SLOTS = 4096
MAX_ENTRY_BYTES = 32 << 10  # ten hits take about 7 KB
_KEEP_S = 600
_PATIENCE_S = 0.25
_REST_S = 5.0  # after a failure, so that only a few searches ever wait for a Redis that is down
_MAX_WRITES_WAITING = 64


def cache_url(settings: Settings, variables: Mapping[str, str]) -> str | None:
    host = variables.get("REDIS_HOST", "").strip()
    if not settings.cache or settings.redis or not host:
        return settings.redis if settings.cache else None
    scheme, _, host = host.rpartition("://")
    port = "" if ":" in host else f":{variables.get('REDIS_PORT') or 6379}"
    password = variables.get("REDIS_PASSWORD")
    login = f":{quote(password, safe='')}@" if password else ""
    return f"{scheme or 'redis'}://{login}{host}{port}"


class ResultCache:
    """Without a URL, or while Redis is away, it holds nothing."""

    def __init__(self, url: str | None) -> None:
        self._store = frontier.RedisConnection(url, "results") if url else None
        self._threads = ThreadPoolExecutor(4, "cache")
        self._writes: set[asyncio.Task[Any]] = set()
        self._release = version("seine")
        self._failed_at: float | None = None

    @property
    def is_usable(self) -> bool:
        is_resting = self._failed_at is not None and time.monotonic() < self._failed_at + _REST_S
        return self._store is not None and not is_resting

    async def get(self, key: str) -> bytes | None:
        slot, digest = self._place(key)
        entry = await self._call(lambda client: client.get(slot))
        return entry[len(digest) :] if entry and entry.startswith(digest) else None

    def put(self, key: str, result: bytes) -> None:
        """Returns at once."""
        if self.is_usable and len(result) <= MAX_ENTRY_BYTES and len(self._writes) < _MAX_WRITES_WAITING:
            slot, digest = self._place(key)
            write = asyncio.create_task(
                self._call(lambda client: client.set(slot, digest + result, ex=_KEEP_S))
            )
            self._writes.add(write)
            write.add_done_callback(self._writes.discard)

    def _place(self, key: str) -> tuple[str, bytes]:
        digest = blake2b(f"{self._release} {key}".encode(), digest_size=16).digest()
        return f"seine:results:{int.from_bytes(digest) % SLOTS}", digest

    async def _call(self, command: Callable[[Any], Any]) -> Any:
        """None if Redis fails or is slow."""
        if not (store := self._store):
            return None
        try:
            call = asyncio.get_running_loop().run_in_executor(self._threads, lambda: command(store.client))
            reply = await asyncio.wait_for(call, _PATIENCE_S)
        except (*frontier.REDIS_ERRORS, frontier.FrontierError, OSError) as error:
            if self._failed_at is None:
                log.warning(
                    f"Searching without the result cache while Redis fails: {str(error) or 'it is slow'}"
                )
            self._failed_at = time.monotonic()
            return None
        self._failed_at = None
        return reply
