"""Prometheus metrics."""

import os
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from seine.status.model import CrawlStatus

_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)


class _Snapshot:
    """The crawl and the index at one moment. All are gauges, since a refresh or a block lowers them."""

    def __init__(self, status: CrawlStatus, indexed: int) -> None:
        self._status, self._indexed = status, indexed

    def collect(self) -> Iterator[Metric]:
        status = self._status
        workers = sum(len(instance.workers) for instance in status.instances)
        for name, meaning, value in (
            ("crawl_running", "Whether a driver runs in this folder.", bool(status.pid)),
            ("crawl_paused", "Whether the crawl is paused.", status.paused),
            ("crawl_pages", "Pages stored.", status.pages),
            ("crawl_queued", "URLs waiting to be fetched.", status.queued),
            ("crawl_errors", "URLs that failed.", status.errors),
            ("crawl_pages_per_second", "The speed over the last ten seconds.", status.rate),
            ("crawl_workers", "Workers running, on all instances.", workers),
            ("index_pages", "Pages in the index being served.", self._indexed),
        ):
            yield GaugeMetricFamily(f"seine_{name}", meaning, value)
        if status.disk:
            yield GaugeMetricFamily("seine_disk_free_bytes", "Room left.", status.disk.free_bytes)
        outcomes = GaugeMetricFamily("seine_crawl_outcomes", "URLs by outcome.", labels=["outcome"])
        for outcome, urls in status.outcomes.items():
            outcomes.add_metric([outcome], urls)
        yield outcomes


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self.requests = Counter(
            "seine_http_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.searches = Histogram(
            "seine_search_seconds", "The time to answer a search.", buckets=_BUCKETS_S, registry=registry
        )
        self.cache = Counter(
            "seine_search_cache", "Look-ups in the result cache.", ["result"], registry=registry
        )

    def render(self, status: CrawlStatus, indexed: int) -> bytes:
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
        return generate_latest(registry) + generate_latest(_Snapshot(status, indexed))
