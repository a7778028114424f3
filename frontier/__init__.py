"""What to fetch next and what was seen, in Redis.

All of it can be rebuilt from the crawl's logs. It knows URLs only as hosts, paths and fingerprints, and
nothing of HTTP. Start at `lua/keys.lua`, which lists every key, then `queues.py`.
"""

from frontier.entries import MAX_DEPTH, Batch, Entry, Part, Span, short_fingerprint
from frontier.queues import Claim, Errand, Frontier, Grant, Lease, LeaseLost, Wishes
from frontier.recent import RecentlySeen
from frontier.roster import Registration, Roster
from frontier.server import PrivateServer
from frontier.shards import SHARDS, deal, shard_of
from frontier.store import REDIS_ERRORS, FrontierError, Store
from frontier.survey import Parked, Survey, parked_hosts

__all__ = [
    "MAX_DEPTH",
    "REDIS_ERRORS",
    "SHARDS",
    "Batch",
    "Claim",
    "Entry",
    "Errand",
    "Frontier",
    "FrontierError",
    "Grant",
    "Lease",
    "LeaseLost",
    "Parked",
    "Part",
    "PrivateServer",
    "RecentlySeen",
    "Registration",
    "Roster",
    "Span",
    "Store",
    "Survey",
    "Wishes",
    "deal",
    "parked_hosts",
    "shard_of",
    "short_fingerprint",
]
