"""`seine serve --workers N`."""

import io
import re
import signal
import tarfile
from contextlib import contextmanager
from urllib.parse import urlencode

import psutil

from tests.support.commands import wait_until

REMOTE = {"Host": "search.example.org", "X-Forwarded-For": "203.0.113.9"}


def worker_of(server):
    """Once it accepts connections."""
    [worker] = wait_until(psutil.Process(server.process.pid).children)
    wait_until(lambda: worker.num_threads() > 2)  # it has read what the primary had to tell it
    with frozen(psutil.Process(server.process.pid)):
        assert server.get("/healthz").json == {"status": "ok"}
    return worker


@contextmanager
def frozen(process):
    """Meanwhile the other process gets every connection."""
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def test_the_processes_act_as_one_server(serve, chunks, tmp_path):
    server = serve("--dir", tmp_path, "--chunks", chunks, "--workers", 2)
    primary, worker = psutil.Process(server.process.pid), worker_of(server)
    with frozen(worker):
        found = server.urls("river")
        answer = server.request("POST", "/sign-in", urlencode({"token": server.token}), REMOTE)
    session = REMOTE | {"Cookie": answer.headers["Set-Cookie"].partition(";")[0]}
    with frozen(primary):
        assert server.urls("river") == found and len(found) == 3
        assert server.get("/api/status", REMOTE).status == 401
        connection = server.connect()

    def through_worker(method, path, body=None):
        connection.request(method, path, body, session)
        with connection.getresponse() as response:
            return response.status, response.read()

    assert re.search(rb'route="search",status="200"} 2\.0', through_worker("GET", "/metrics")[1])
    assert b"Sign out" in through_worker("GET", "/dashboard")[1]
    assert through_worker("POST", "/crawl", "{}")[0] == 400
    archive = tarfile.open(fileobj=io.BytesIO(through_worker("GET", "/index.tar")[1]))  # noqa: SIM115
    assert any(name.endswith("manifest.json") for name in archive.getnames())
    assert through_worker("POST", "/sign-out")[0] == 303
    with frozen(worker):
        assert server.get("/api/status", session).status == 401

    worker.kill()
    wait_until(lambda: "is started again" in server.log and not worker.is_running())
    worker = worker_of(server)
    server.process.send_signal(signal.SIGKILL)
    server.process.wait()
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
