"""A real Redis on a loopback port, which a test may kill, rewind or wipe."""

import socket
import subprocess
from contextlib import suppress

import redis

from frontier.server import find_server
from tests.support.commands import wait_until


def free_port():
    """One whose cluster bus port, 10,000 higher, is a port too."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            if (port := probe.getsockname()[1]) < 55_000:
                return port


class RedisServer:
    def __init__(self, folder, *options):
        folder.mkdir(exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url)
        self._command = [
            find_server(),
            "--port",
            str(self.port),
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            *options,
        ]
        self._folder = folder
        self.snapshot = folder / "dump.rdb"
        self.start()

    def start(self):
        """With what the last SAVE held, if there was one."""
        self._process = subprocess.Popen(self._command, cwd=self._folder, stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(redis.ConnectionError):
            try:
                return self.client.ping()
            except redis.AuthenticationError:
                return True
