"""The Redis connection: server, Sentinel or Cluster addresses, key partitions and Lua scripts."""

from collections.abc import Callable
from functools import cache
from hashlib import sha1
from importlib.resources import files
from itertools import islice
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import msgpack
import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.connection import parse_url
from redis.exceptions import NoScriptError, RedisClusterException, ResponseError
from redis.retry import Retry

#: Whatever a call to Redis raises when the server, not Seine, is at fault.
REDIS_ERRORS = (redis.RedisError, RedisClusterException)

#: A partition's keys change atomically. One server has one; a cluster spreads this many over its nodes.
CLUSTER_PARTITIONS = 16

MIN_REDIS = 7  # for `#!lua`

_TIMEOUT_S = 5.0
_QUEUES = ("seen", "blocks", "lists", "priorities", "turns", "queues")
_LIBRARIES = {
    "commit": (*_QUEUES, "aside", "remote_fetches"),
    "acquire": _QUEUES,
    "load": _QUEUES,
    "requeue": (*_QUEUES, "aside"),
    "lowered": ("seen",),
    "spill": ("blocks",),
}
_MAKE_ROOM = {"spill"}  # these run on a full Redis too
_FORMS = (
    "redis://, rediss://, unix://, redis+sentinel://HOST:PORT,.../MASTER or redis+cluster://HOST:PORT,..."
)


class FrontierError(Exception):
    """A Redis address or server that a crawl cannot use."""

    exit_code = 2


@cache
def _script(name: str) -> tuple[str, str]:
    """(source, SHA-1). With `#!lua`, a full Redis refuses a script before it starts and not half way."""
    parts = ("keys", *_LIBRARIES.get(name, ()), name)
    shebang = "#!lua flags=allow-oom" if name in _MAKE_ROOM else "#!lua"
    source = "\n".join(
        [shebang, *(files("frontier").joinpath(f"lua/{part}.lua").read_text() for part in parts)]
    )
    return source, sha1(source.encode()).hexdigest()


def _connect(url: str) -> Any:
    """A client that never repeats a call by itself: the first one may have been applied."""
    options: dict[str, Any] = {
        "socket_timeout": _TIMEOUT_S,
        "socket_connect_timeout": _TIMEOUT_S,
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
    }
    parts = urlsplit(url)
    scheme, _, topology = parts.scheme.partition("+")
    if not topology:
        return redis.Redis.from_url(url, **options)
    login, at, nodes = parts.netloc.rpartition("@")
    addresses = [urlsplit(f"//{node}") for node in nodes.split(",")]
    options |= parse_url(f"{scheme}://{login}{at}unused?{parts.query}")  # type: ignore[no-untyped-call]
    del options["host"]
    options["ssl"] = options.pop("connection_class", None) is not None
    if topology == "cluster":
        starts = [ClusterNode(each.hostname, each.port or 6379) for each in addresses]  # type: ignore[no-untyped-call]
        return redis.RedisCluster(startup_nodes=starts, require_full_coverage=False, **options)
    master = unquote(parts.path.strip("/"))
    if topology != "sentinel" or not master:
        raise ValueError("unknown form")
    sentinel_login = {"username": None, "password": options.pop("sentinel_password", None)}
    sentinels = [(each.hostname or "", each.port or 26379) for each in addresses]
    sentinel = redis.Sentinel(sentinels, sentinel_kwargs=options | sentinel_login | {"db": 0}, **options)
    return sentinel.master_for(master)


class RedisConnection:
    """One crawl's keys on a Redis. Nothing connects until the first call; any thread may call."""

    def __init__(self, url: str, name: str) -> None:
        self._url = url
        self._name = name
        self._client: Any = None
        self.partitions = range(CLUSTER_PARTITIONS if "+cluster:" in url else 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.disconnect()

    @property
    def client(self) -> Any:
        if self._client is None:
            try:
                self._client = _connect(self._url)
            except (ValueError, TypeError) as error:
                raise FrontierError(f"a Redis address looks like {_FORMS}") from error
        return self._client

    def disconnect(self) -> None:
        """Drop the connections, so that the next call finds the current master."""
        client, self._client = self._client, None
        if client is not None:
            client.close()

    def key(self, partition: int, suffix: str = "") -> str:
        return f"seine:{{{self._name}:{partition}}}:{suffix}"

    def run(self, script: str, partition: int, arguments: dict[str, Any]) -> Any:
        source, digest = _script(script)
        packed = msgpack.packb(arguments, use_bin_type=False)  # Lua's msgpack cannot read `bin`
        try:
            return self.client.evalsha(digest, 1, self.key(partition), packed)
        except NoScriptError:
            return self.client.eval(source, 1, self.key(partition), packed)

    def check_server(self) -> None:
        """Refuse a server that is too old, that may evict our keys, or that is addressed in the wrong form.

        A `volatile-*` policy evicts only keys with a TTL. Ours are cached search results and the answers to
        remote fetches, and both are asked for again when they are missing.
        """
        clustered = len(self.partitions) > 1
        try:
            reply = self.client.info(target_nodes="primaries") if clustered else self.client.info()
        except TypeError as error:
            raise FrontierError(f"the Redis address has an unknown option: {error}") from error
        except ResponseError:
            return  # some hosted servers keep INFO to themselves
        for info in [reply] if "redis_version" in reply else reply.values():
            policy = info.get("maxmemory_policy", "noeviction")
            if int(str(info["redis_version"]).split(".")[0]) < MIN_REDIS:
                raise FrontierError(
                    f"Redis {info['redis_version']} is too old: Seine needs {MIN_REDIS} or newer"
                )
            if policy != "noeviction" and not policy.startswith("volatile-"):
                raise FrontierError(
                    f"this Redis evicts keys (maxmemory-policy {policy}) and would lose URLs: "
                    "set noeviction or volatile-lru"
                )
            if info.get("cluster_enabled") and not clustered:
                raise FrontierError(
                    "this Redis is a cluster node: write its address as redis+cluster://HOST:PORT"
                )

    def drop_editions(self, is_superseded: Callable[[str], bool]) -> None:
        """Delete the frontiers of earlier generations and rebuilds."""
        keys = self.client.scan_iter(self.key(0, "g[0-9]*").replace(":0}", ":*}"), 5000)
        stale = (key for key in keys if is_superseded(key.split(b":")[3].decode()))
        while some := list(islice(stale, 1000)):
            self.client.unlink(*some)
