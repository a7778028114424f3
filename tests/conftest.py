import pytest

from benchmarks.redis_servers import RedisServer
from tests.support.crawls import Crawl
from tests.support.sites import Site


def _makers(make, end):
    made = []

    def maker(*arguments, **options):
        made.append(make(*arguments, **options))
        return made[-1]

    yield maker
    for each in made:
        end(each)


@pytest.fixture(scope="module")
def new_site():
    """Makes loopback sites, which stay up for the rest of the module."""
    yield from _makers(Site, Site.close)


@pytest.fixture(scope="module")
def new_crawl(tmp_path_factory):
    """Makes crawl folders."""
    yield from _makers(lambda name="data": Crawl(tmp_path_factory.mktemp("crawl") / name), Crawl.end)


@pytest.fixture
def crawl(new_crawl):
    made = new_crawl()
    yield made
    made.end()


@pytest.fixture
def new_redis(tmp_path_factory):
    """Starts real servers, which a test may kill, rewind or wipe. Options come as "--name", "value"."""

    def start(*options):
        lines = (f"{name[2:]} {value}" for name, value in zip(options[::2], options[1::2], strict=True))
        server = RedisServer(tmp_path_factory.mktemp("redis"), "127.0.0.1", *lines, password=None)
        server.start()
        return server

    yield from _makers(start, RedisServer.kill)


def pytest_make_parametrize_id(val):
    """A gzip header holds the time, and every test process must give a case the same name."""
    return "gzip" if isinstance(val, bytes) and val.startswith(b"\x1f\x8b") else None
