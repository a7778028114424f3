"""One process of the server: start-up, and graceful shutdown.

The primary runs the jobs and answers the operator. With `serve_workers` it starts more processes, which
accept from the same socket, search by themselves, and pass the operator's requests on to it.
"""

import asyncio
import gc
import logging
import pickle
import resource
import signal
import socket
import sys
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

import uvloop
from aiohttp import web

from checkpoint.open_files import allow_open_files
from seine.parent_watch import stop_with_parent
from seine.settings.serve import server_origin
from seine.terminal import log, say
from seine.web.app import build_app
from seine.web.auth.credentials import Credentials, Role
from seine.web.config import ServerConfig
from seine.web.connections import Connection, ConnectionTable
from seine.web.server import BACKLOG
from seine.web.service import Service
from seine.web.workers import Primary, keep_worker

_OPEN_FILES = 10_240  # the most that macOS allows; each browser keeps a few connections open
_CONNECTIONS_SHARE = 0.8  # of the open files; the index and the jobs need the rest
_DRAIN_S = 2.0
# A search takes the interpreter's lock again after each kernel. At the default of 5 ms, a neighbour that is
# busy in Python would cost it that much every time.
_SWITCH_S = 0.0005
_SAID_BY_PRIMARY = {"live_index", "service", "vector_notice"}  # these modules log the same in every process


@dataclass(frozen=True)
class Launch:
    """What every process of one server starts with."""

    config: ServerConfig
    credentials: Credentials
    listener_fd: int
    primary_socket: Path


def serve(launch: Launch, listener: socket.socket, is_primary: bool = True) -> None:
    allow_open_files(_OPEN_FILES)
    sys.setswitchinterval(_SWITCH_S)
    gc.set_threshold(20_000, 20, 20)  # a search makes many tuples and no cycles
    logging.basicConfig(format="%(asctime)s %(message)s")
    uvloop.run(_serve(launch, listener, is_primary))


def serve_as_worker() -> None:
    log.addFilter(lambda record: record.module not in _SAID_BY_PRIMARY)
    launch: Launch = pickle.load(sys.stdin.buffer)
    stop_with_parent()
    serve(launch, socket.socket(fileno=launch.listener_fd), is_primary=False)


async def _serve(launch: Launch, listener: socket.socket, is_primary: bool) -> None:
    loop, workers = asyncio.get_running_loop(), launch.config.settings.serve_workers - 1
    address, port = listener.getsockname()[:2]
    primary = None if is_primary else Primary(launch.primary_socket, launch.credentials)
    service = Service(launch.config, launch.credentials, ip_address(address).is_loopback, port, primary)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            loop.add_signal_handler(number, service.stop)
    # A search whose client has typed on is dropped from the queue.
    runner = web.AppRunner(build_app(service), handler_cancellation=True, shutdown_timeout=_DRAIN_S)
    await runner.setup()
    table, servers = ConnectionTable(_max_connections()), list[asyncio.Server]()

    def connection() -> Connection:
        assert runner.server
        return Connection(runner.server, table)

    async def accept() -> None:
        if not is_primary:  # meanwhile the others take the connections
            await service.index.tried()
        servers.append(await loop.create_server(connection, sock=listener, backlog=BACKLOG))
        if is_primary:
            _announce(service, address, port)
        if is_primary and workers:
            servers.append(await loop.create_unix_server(connection, launch.primary_socket))
            await service.index.tried()  # so that only one process compiles the kernels
            async with asyncio.TaskGroup() as tasks:
                for _ in range(workers):
                    tasks.create_task(keep_worker(pickle.dumps(launch), launch.listener_fd))
        await loop.create_future()

    try:
        await service.run(accept())
    finally:
        for server in servers:
            server.close()
        await runner.cleanup()
        if primary:
            await primary.close()


def _max_connections() -> int:
    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return int(_CONNECTIONS_SHARE * (allowed if 0 < allowed < _OPEN_FILES else _OPEN_FILES))


def _announce(service: Service, address: str, port: int) -> None:
    host = socket.gethostname() if ip_address(address).is_unspecified else address
    origin, settings = server_origin(host, port), service.config.settings
    tokens = service.authorizer.credentials.tokens
    reader = "as the reader_token setting gives it" if settings.reader_token else tokens[Role.READER]
    operator = "as the token setting gives it" if settings.token else tokens[Role.OPERATOR]
    say(f"Search:     {origin}/")
    say(f"Dashboard:  {origin}/dashboard")
    say(f"Readers:    {reader}  (a token that only searches, for when search is private)")
    say(
        f"Token:      {operator}"
        + "  (your own account here does not need it)" * service.authorizer.trusts_local
    )
