"""A website in a few lines, on loopback, that remembers what it was asked."""

import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from select import select
from socket import (
    AF_INET,
    AF_INET6,
    IPPROTO_TCP,
    SHUT_RDWR,
    SO_REUSEADDR,
    SOL_SOCKET,
    TCP_NODELAY,
    create_connection,
    socket,
)

HTML = "text/html; charset=utf-8"
PROBE = "/seinebot-probe-"


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    type: str | None = HTML
    after_s: float = 0


@dataclass
class Raw:
    """Bytes written as they are, chunk by chunk, and then the connection is closed."""

    chunks: object


@dataclass
class Tunnel:
    """A proxy's answer to CONNECT: bytes are passed to another site and back."""

    site: "Site"

    def carry(self, client):
        with create_connection((self.site._address, self.site._port)) as server:
            client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            while data := (source := select([client, server], [], [])[0][0]).recv(65536):
                (server if source is client else client).sendall(data)


@dataclass
class Request:
    target: str
    headers: object
    began: float
    answered: float | None = None
    body: bytes | None = None  # of a POST


def redirect(to, status=302, **headers):
    return Reply(
        status=status, headers={"Location": to} | {k.replace("_", "-"): v for k, v in headers.items()}
    )


def text(body, **more):
    return Reply(body, type="text/plain", **more)


def links(*hrefs):
    return "".join(f'<a href="{href}">link</a> ' for href in hrefs)


def in_turn(*replies):
    """One reply after another, and the last from then on."""
    waiting = list(replies)
    return lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class Site:
    """`routes` maps raw request targets to HTML, a Reply, a Raw, or a function of the request.

    "*" stands for the site's other pages. "**" also answers what the crawler makes up.
    """

    def __init__(self, routes=None, address="127.0.0.1", tls=None, port=0):
        self.routes = dict(routes or {})
        self.requests = []
        self._address, self._port, self._tls = address, port, tls
        self._connections = set()
        self._placeholder = None
        self.up()

    def up(self):
        class Server(ThreadingHTTPServer):
            address_family = AF_INET6 if ":" in self._address else AF_INET
            request_queue_size = 128
            site = self

            def server_bind(self):  # without the look-up of its own name
                self.socket.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)
                self.socket.bind(self.server_address)

            def handle_error(self, request, client_address):
                pass

        self._give_up_placeholder()
        self._server = Server((self._address, self._port), _Handler)
        self._port = self._server.socket.getsockname()[1]
        if self._tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.configure_cert(context)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def down(self):
        """Connections are refused, and the port stays ours: another test's server must not answer on it."""
        self.close()
        self._placeholder = socket(self._server.address_family)
        self._placeholder.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)
        self._placeholder.bind((self._address, self._port))

    def close(self):
        self._give_up_placeholder()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(SHUT_RDWR)

    def _give_up_placeholder(self):
        if self._placeholder:
            self._placeholder.close()

    @property
    def host(self):
        return f"[{self._address}]:{self._port}" if ":" in self._address else f"{self._address}:{self._port}"

    def url(self, path="/"):
        return f"{'https' if self._tls else 'http'}://{self.host}{path}"

    @property
    def asked(self):
        """The targets of all requests but those for robots.txt and those made up, in order."""
        targets = (request.target for request in self.requests)
        return [target for target in targets if target != "/robots.txt" and not self.is_made_up(target)]

    @property
    def probes(self):
        return [request.target for request in self.requests if PROBE in request.target]

    def is_made_up(self, target):
        return PROBE in target or (target.endswith("/sitemap.xml") and target not in self.routes)

    def gaps_s(self):
        """From each answer to the next request."""
        return [later.began - (first.answered or first.began) for first, later in pairwise(self.requests)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        self.connection.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
        self.server.site._connections.add(self.connection)
        super().handle()

    def do_GET(self):
        site = self.server.site
        request = Request(self.requestline.split()[1], self.headers, time.monotonic())
        if self.command == "POST":
            request.body = self.rfile.read(int(self.headers["Content-Length"]))
        site.requests.append(request)
        fallback = None if site.is_made_up(request.target) else site.routes.get("*")
        fallback = site.routes.get("**", fallback) if request.target != "/robots.txt" else None
        reply = site.routes.get(request.target, fallback)
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Tunnel):
            self.close_connection = True
            reply.carry(self.connection)
            return
        if isinstance(reply, Raw):
            self.close_connection = True
            for chunk in reply.chunks:
                self.wfile.write(chunk)
            return
        reply = (
            Reply("no such page", 404)
            if reply is None
            else reply
            if isinstance(reply, Reply)
            else Reply(reply)
        )
        time.sleep(reply.after_s)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {"Content-Type": reply.type, "Content-Length": len(body)} | reply.headers
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value is not None)
        request.answered = time.monotonic()
        self.wfile.write(f"HTTP/1.1 {reply.status} X\r\n{head}\r\n".encode("latin-1") + body)

    do_CONNECT = do_POST = do_GET

    def log_message(self, *arguments):
        pass
