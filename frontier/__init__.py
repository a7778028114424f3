"""The URL frontier, in Redis: queues by host and shape, the seen set and leases. A backlog is in queue files.

All of it can be rebuilt from the crawl's logs. It knows URLs only as hosts, paths and fingerprints, and
nothing of HTTP. Start at `lua/keys.lua`, which lists every key, then `client.py`.
"""

from typing import TYPE_CHECKING

from parser.lazy import lazy_exports

if TYPE_CHECKING:
    from frontier.backlog import Backlog
    from frontier.client import Frontier, Lease
    from frontier.connection import REDIS_ERRORS, FrontierError, RedisConnection
    from frontier.embedded_redis import EmbeddedRedis
    from frontier.entries import FULL_WEIGHT, FrontierUpdate, Part, QueueEntry, Span, short_fingerprint
    from frontier.errors import LeaseLost, QueueFileLost
    from frontier.membership import Membership, Registration
    from frontier.messages import Claim, CommitReply, CommitRequest, RemoteFetch, SlotRequest
    from frontier.shards import SHARDS, deal, shard_of
    from frontier.spiller import Spiller
    from frontier.stats import FrontierStats, parked_hosts
else:
    # Only the last two import the Redis client, which a server that only searches does without.
    __getattr__ = lazy_exports(
        __name__,
        "errors shards entries messages backlog membership client stats spiller connection embedded_redis",
    )

__all__ = [
    "FULL_WEIGHT",
    "REDIS_ERRORS",
    "SHARDS",
    "Backlog",
    "Claim",
    "CommitReply",
    "CommitRequest",
    "EmbeddedRedis",
    "Frontier",
    "FrontierError",
    "FrontierStats",
    "FrontierUpdate",
    "Lease",
    "LeaseLost",
    "Membership",
    "Part",
    "QueueEntry",
    "QueueFileLost",
    "RedisConnection",
    "Registration",
    "RemoteFetch",
    "SlotRequest",
    "Span",
    "Spiller",
    "deal",
    "parked_hosts",
    "shard_of",
    "short_fingerprint",
]
