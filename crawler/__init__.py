"""Fetching: the worker's loop, politeness, scope, retries and traps.

It does not start processes or read the user's files; `seine` does. Start at `worker.py`, which is not
imported here because only a worker process needs libcurl.
"""

from crawler.heartbeat import Heartbeat
from crawler.policy.crawl_state import CrawlState
from crawler.recovery.control_sync import ControlLogSync
from crawler.settings import CrawlRules, CrawlSettings, OriginSettings

__all__ = ["ControlLogSync", "CrawlRules", "CrawlSettings", "CrawlState", "Heartbeat", "OriginSettings"]
