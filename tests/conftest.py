import pytest

from tests.support.crawls import Crawl
from tests.support.redis_server import RedisServer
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
    yield from _makers(Site, Site.down)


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
    yield from _makers(
        lambda *options: RedisServer(tmp_path_factory.mktemp("redis"), *options), RedisServer.kill
    )
