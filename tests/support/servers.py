"""A running `seine serve` or `seine go`, and requests to it as a local tool would send them."""

import http.client
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from tests.support.commands import SEINE, clean_environment, wait_until

# The server with a stand-in for its child processes: whatever seeds it is sent, nothing is ever fetched.
_WITHOUT_CHILDREN = """
import asyncio
from seine.cli.main import main
from seine.web.jobs.process import JobProcess
JobProcess.run = lambda *_: asyncio.Event().wait()
main()
"""
_NOT_INHERITED = ("REDIS_HOST", "REDIS_PORT", "REDIS_PASSWORD", "ENV")


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        assert self.headers["Content-Type"] == "application/json", self.body[:300]
        return json.loads(self.body)


class Server:
    """It cannot crawl or index unless it is given `children`."""

    def __init__(self, *arguments, command="serve", children=False, env=None, cwd=None):
        self._scratch = tempfile.TemporaryDirectory()
        self._log = Path(self._scratch.name, "log")
        program = SEINE if children else [sys.executable, "-P", "-c", _WITHOUT_CHILDREN]
        inherited = {name: value for name, value in clean_environment().items() if name not in _NOT_INHERITED}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, command, "--port", "0", *map(str, arguments)],
                stderr=log,
                env=inherited | (env or {}),
                cwd=cwd or self._scratch.name,
            )
        wait_until(lambda: "Token:" in self.log or self.process.poll() is not None)
        assert "Token:" in self.log, self.log
        self.port = int(re.search(r"Search: .*:(\d+)/", self.log)[1])
        self.token = re.search(r"Token: +(\S+)", self.log)[1]
        self.reader_token = re.search(r"Readers: +(\S+)", self.log)[1]
        self.origin = f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return self._log.read_text()

    def connect(self):
        """A connection that one of the server's processes has taken."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=240)
        connection.request("GET", "/healthz")
        connection.getresponse().read()
        return connection

    def request(self, method, path, body=None, headers=None):
        """The path goes as it is written, and no redirect is followed."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=240)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, headers=None, **query):
        return self.request("GET", f"{path}?{urlencode(query)}" if query else path, headers=headers)

    def post(self, path, value=None, headers=None):
        return self.request("POST", path, json.dumps(value), headers)

    def urls(self, query, **options):
        return [hit["url"] for hit in self.get("/api/search", q=query, **options).json["hits"]]

    @property
    def status(self):
        return self.get("/api/status").json

    def ready(self):
        wait_until(lambda: self.get("/healthz").json["status"] != "starting", 240)
        return self

    def stop(self):
        """As supervisor does. The server must end cleanly, and must not have met a bug."""
        if self.process.poll() is None:
            self.process.terminate()
            assert self.process.wait(60) == 0, self.log
        assert "Traceback" not in self.log, self.log
