"""The private Redis is restarted when it hangs, and left alone while it is busy."""

import signal
import time
from contextlib import suppress

import pytest
import redis

from frontier import EmbeddedRedis, RedisConnection, connection
from seine.driver import children
from seine.folder import Folder
from tests.support.commands import wait_until

HANG_S = 0.6


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(children, "HANG_S", HANG_S)
    monkeypatch.setattr(children, "_PACE_EVERY_S", 0.1)
    monkeypatch.setattr(connection, "_TIMEOUT_S", 0.1)
    folder = Folder(tmp_path)
    folder.logs.mkdir()
    with RedisConnection(EmbeddedRedis(folder.redis).url, "test") as store:
        supervised = children.SupervisedRedis(folder, store)
        supervised.supervise()
        supervised.client = store.client
        yield supervised
        supervised.stop()


def slow_down(monkeypatch, option):
    command = EmbeddedRedis.command
    monkeypatch.setattr(EmbeddedRedis, "command", lambda self: [*command(self), option, "2000"])


def restart(server):
    server.stop()
    server.supervise()


def test_a_stopped_server_is_replaced(server):
    first = server.process
    first.send_signal(signal.SIGSTOP)
    wait_until(lambda: server.supervise() or server.process is not first)
    assert first.returncode == -signal.SIGKILL and server.client.ping()


def test_a_server_that_is_slow_to_load_or_save_is_left_alone(server, monkeypatch):
    server.client.mset(dict.fromkeys(range(700), 1))
    slow_down(monkeypatch, "--key-load-delay")
    restart(server)
    first = server.process
    assert server.client.dbsize() == 700
    server.client.config_set("rdb-key-save-delay", 2000)
    with suppress(redis.TimeoutError):
        server.client.save()
    until = time.monotonic() + 3 * HANG_S
    wait_until(lambda: server.supervise() or time.monotonic() > until)
    assert server.process is first and first.poll() is None
