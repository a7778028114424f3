"""The effects of a pipeline stage, as a value. Only the scheduler applies them to a host or the log."""

from typing import NamedTuple

from checkpoint import Visit
from crawler.policy.crawl_state import ScopeExtension
from crawler.politeness.health import Park
from crawler.processing.soft_404 import Probe
from crawler.task import CrawlTask


class Effects(NamedTuple):
    """A task that is neither recorded nor retried stays leased, and goes back to the queue with its host."""

    visit: Visit | None = None
    body: bytes | None = None
    scope_extension: ScopeExtension | None = None
    retry: CrawlTask | None = None
    retry_after_s: float = 0.0
    park: Park | None = None
    clears_failures: bool = False
    probe: Probe | None = None  # to be made before the response is processed again
