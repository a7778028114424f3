"""Fetching: the worker's loop, politeness, scope, retries and traps.

It does not start processes or read the user's files; `seine` does. Start at `worker.py`, which is not
imported here because only a worker process needs libcurl.
"""

from crawler.orders import Orders
from crawler.settings import CrawlSettings, Rules, SiteAccess
from crawler.shared import SharedState
from crawler.slot import Slot

__all__ = ["CrawlSettings", "Orders", "Rules", "SharedState", "SiteAccess", "Slot"]
