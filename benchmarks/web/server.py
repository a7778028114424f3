"""Answering requests for the generated web, and logging each one."""

import asyncio
import resource
import socket
import ssl
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TextIO

from aiohttp import web as http

from benchmarks.web.model import Web

LOG_NAME = "requests.log"
SEEDS_NAME = "seeds.txt"
AUTHORITY_NAME = "authority.pem"

_HOSTS_PER_CERTIFICATE = 20  # about as many names as a real shared certificate has
_HTML = {"Content-Type": "text/html; charset=utf-8"}


class _Responder:
    def __init__(self, web: Web, log: TextIO) -> None:
        self._web = web
        self._log = log
        self._failed_once: set[tuple[int, int]] = set()

    async def answer(self, host: int, request: http.BaseRequest) -> http.StreamResponse:
        arrived, client = time.time(), request.remote
        if self._web.latency_s:
            await asyncio.sleep(self._web.latency_s)
        result, response = self._decide(host, request)
        url = self._web.url(host, 0)[:-1] + request.raw_path
        self._log.write(f"{arrived:.6f} {time.time():.6f} {client} {result} {url}\n")
        if result in ("dropped", "truncated") and request.transport:
            if result == "truncated":
                request.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n<p>cut short")
            request.transport.close()
        return response

    def _decide(self, host: int, request: http.BaseRequest) -> tuple[str, http.Response]:
        web = self._web
        if request.raw_path == "/robots.txt":
            return "200", http.Response(body=web.robots(), content_type="text/plain")
        page = web.page_at(request.raw_path)
        if page is None:
            return "404", http.Response(status=404)
        if (fault := web.fault(host, page)) and (host, page) not in self._failed_once:
            self._failed_once.add((host, page))
            return fault, http.Response(status=429 if fault == "429" else 503, headers={"Retry-After": "1"})
        headers = _HTML | {"ETag": f'"{web.seed}-{host}-{page}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return "304", http.Response(status=304, headers=headers)
        if gzipped := web.gzip and "gzip" in request.headers.get("Accept-Encoding", ""):
            headers["Content-Encoding"] = "gzip"
        return "200", http.Response(body=web.body(host, page, gzipped=gzipped), headers=headers)


def _tls_contexts(web: Web, authority_file: Path) -> list[ssl.SSLContext]:
    """A context for each host, under a new authority."""
    import trustme

    authority = trustme.CA()
    authority.cert_pem.write_to_path(authority_file)
    contexts = []
    for first in range(0, web.hosts, _HOSTS_PER_CERTIFICATE):
        addresses = web.addresses[first : first + _HOSTS_PER_CERTIFICATE]
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(*addresses).configure_cert(context)
        contexts += [context] * len(addresses)
    return contexts


async def serve_forever(web: Web, folder: Path) -> None:
    """Listen on each host's address, write the seeds and the log to `folder`, and print the first seed."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    listeners = [socket.create_server((web.addresses[0], web.port))]
    web = replace(web, port=listeners[0].getsockname()[1])
    listeners += [
        socket.create_server((web.addresses[host], web.port_of(host))) for host in range(1, web.hosts)
    ]
    contexts = _tls_contexts(web, folder / AUTHORITY_NAME) if web.tls else None
    (folder / SEEDS_NAME).write_text("\n".join(web.seeds) + "\n")
    with (folder / LOG_NAME).open("a", buffering=1) as log:
        responder = _Responder(web, log)
        servers = [
            await asyncio.get_running_loop().create_server(
                http.Server(partial(responder.answer, host), access_log=None),
                sock=listener,
                ssl=contexts[host] if contexts else None,
            )
            for host, listener in enumerate(listeners)
        ]
        print(web.seeds[0], flush=True)
        await servers[0].serve_forever()
