"""The generated web in a process of its own, and what its log says."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks.timing import Command, background
from benchmarks.web.model import Web
from benchmarks.web.server import AUTHORITY_NAME, LOG_NAME, SEEDS_NAME


class Request(NamedTuple):
    arrived: float  # Unix time
    answered: float  # just before the response was sent
    client: str
    result: str  # the status, or the fault
    url: str

    @property
    def host(self) -> str:
        return self.url.split("/", 3)[2]

    @property
    def address(self) -> str:
        return self.host.rpartition(":")[0]

    @property
    def is_page(self) -> bool:
        return self.result == "200" and not self.url.endswith("/robots.txt")


@dataclass(frozen=True)
class ServedWeb:
    web: Web  # with its port
    folder: Path

    @property
    def seeds_file(self) -> Path:
        return self.folder / SEEDS_NAME

    @property
    def log(self) -> Path:
        return self.folder / LOG_NAME

    @property
    def environment(self) -> dict[str, str]:
        """What a crawler needs to trust the hosts' certificates."""
        return {"SSL_CERT_FILE": str(self.folder / AUTHORITY_NAME)} if self.web.tls else {}

    def requests(self) -> list[Request]:
        lines = (line.split(" ") for line in self.log.read_text().split("\n")[:-1])
        return [Request(float(arrived), float(answered), *rest) for arrived, answered, *rest in lines]

    def pages(self) -> list[str]:
        """The URL of each page that was served whole, repeats included."""
        return [request.url for request in self.requests() if request.is_page]

    def successive_requests(self) -> list[tuple[Request, Request]]:
        """Each request with the next one to the same host."""
        by_host = defaultdict(list)
        for request in sorted(self.requests()):
            by_host[request.host].append(request)
        return [pair for requests in by_host.values() for pair in pairwise(requests)]

    def new_pages(self) -> Iterator[int]:
        """Each step gives the number of requests for inner pages since the step before."""
        with self.log.open("rb") as log:
            while True:
                yield log.read().count(b".html\n")

    def clear_log(self) -> None:
        self.log.write_text("")


@contextmanager
def serve_web(
    web: Web, folder: Path, *, on: Collection[int] | None = None, prefix: Command = ()
) -> Iterator[ServedWeb]:
    """Serve a web on the given cores. `prefix` goes before the server's command, to enter a namespace."""
    flags = [
        "--" + name.replace("_", "-") + ("" if value is True else f"={value}")
        for name, value in asdict(web).items()
        if value is not False
    ]
    with background([*prefix, sys.executable, "-m", "benchmarks.web", folder, *flags], on=on) as server:
        assert server.stdout
        port = urlsplit(server.stdout.readline().strip()).port
        if port is None:
            raise RuntimeError("the generated web did not start")
        yield ServedWeb(replace(web, port=port), folder)
