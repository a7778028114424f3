"""The server's process: its socket, start-up and graceful shutdown."""

import asyncio
import errno
import gc
import logging
import signal
import socket
import sys
from ipaddress import ip_address

import uvloop
from aiohttp import web
from aiohttp.http_exceptions import LineTooLong

from crawler.open_files import allow_open_files
from seine.errors import BadInput
from seine.settings import Settings
from seine.settings.serve import server_origin
from seine.terminal import say
from seine.web.api.errors import HttpError
from seine.web.api.requests import MAX_PART_BYTES
from seine.web.app import build_app
from seine.web.config import ServerConfig
from seine.web.service import Service

_BACKLOG = 1024
_OPEN_FILES = 10_240  # the most that macOS allows; each browser keeps a few connections open
_IDLE_S = 75.0  # longer than the 60 s of common proxies, so that they close a connection first
_DRAIN_S = 2.0
# A search takes the interpreter's lock again after each kernel. At the default of 5 ms, a neighbour that is
# busy in Python would cost it that much every time.
_SWITCH_S = 0.0005


class _Connection(web.RequestHandler):
    """Answers in JSON even when a request is too broken or too long to reach the application."""

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        if status >= 500:
            super().handle_error(request, status, exc, message)  # logs it
            problem = "the server failed; its log says why"
        elif isinstance(exc, LineTooLong):
            problem = f"the address or a header is over {MAX_PART_BYTES:,} bytes"
        else:
            problem = "this is not a valid HTTP request"
        response = HttpError(status, problem).as_json()
        response.force_close()
        return response


def listen(settings: Settings) -> socket.socket:
    """Take the port. Commands do this first, so that a taken one leaves nothing half begun."""
    host = settings.host.strip("[]")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, settings.port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        is_taken = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
        reason = "the port is in use; choose another with --port" if is_taken else str(error)
        raise BadInput(f"cannot serve on {settings.host}:{settings.port}: {reason}") from None


def run(config: ServerConfig, listener: socket.socket) -> None:
    """Serve until SIGINT or SIGTERM."""
    allow_open_files(_OPEN_FILES)
    sys.setswitchinterval(_SWITCH_S)
    gc.set_threshold(20_000, 20, 20)  # a search makes many tuples and no cycles
    logging.basicConfig(format="%(asctime)s %(message)s")
    uvloop.run(_serve(config, listener))


async def _serve(config: ServerConfig, listener: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    address, port = listener.getsockname()[:2]
    service = Service(config, ip_address(address).is_loopback, port)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            loop.add_signal_handler(number, service.stop)
    # A search whose client has typed on is dropped from the queue.
    runner = web.AppRunner(build_app(service), handler_cancellation=True, shutdown_timeout=_DRAIN_S)
    await runner.setup()

    def connection() -> _Connection:
        assert runner.server
        return _Connection(
            runner.server,
            loop=loop,
            access_log=None,  # type: ignore[arg-type]  # as aiohttp documents it; queries stay out of logs
            keepalive_timeout=_IDLE_S,
            max_line_size=MAX_PART_BYTES,
            max_field_size=MAX_PART_BYTES,  # a Referer holds an address
            auto_decompress=False,
        )

    server = await loop.create_server(connection, sock=listener, backlog=_BACKLOG)
    _announce(service, address, port)
    try:
        await service.run()
    finally:
        server.close()
        await runner.cleanup()


def _announce(service: Service, address: str, port: int) -> None:
    host = socket.gethostname() if ip_address(address).is_unspecified else address
    origin = server_origin(host, port)
    say(f"Search:     {origin}/")
    say(f"Dashboard:  {origin}/dashboard")
    token = "as the token setting gives it" if service.config.settings.token else service.authorizer.token
    say(
        f"Token:      {token}"
        + "  (your own account here does not need it)" * service.authorizer.trusts_local
    )
