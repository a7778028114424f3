"""A site on loopback that speaks HTTP/2, and answers HTTP/1.1 with one fixed status."""

import socket
import socketserver
import ssl
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RequestReceived


class Seen(NamedTuple):
    version: int
    target: str
    headers: dict
    connection: int
    at: float


def page(body, status=200, **headers):
    def answer(h2, stream):
        h2.send_headers(stream, [(":status", str(status)), ("content-type", "text/html"), *headers.items()])
        h2.send_data(stream, body.encode(), end_stream=True)

    return answer


class Http2Site(socketserver.ThreadingTCPServer):
    """`routes` maps targets to functions of a connection and a stream, which return True to hang up."""

    daemon_threads = True

    def __init__(self, routes, certificate, http1_status=426):
        super().__init__(("127.0.0.1", 0), None)
        self.routes, self.requests, self._http1_status = routes, [], http1_status
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.set_alpn_protocols(["h2", "http/1.1"])
        certificate.configure_cert(self._context)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="/"):
        return f"https://127.0.0.1:{self.server_address[1]}{path}"

    def finish_request(self, request, client_address):
        with suppress(OSError), self._context.wrap_socket(request, server_side=True) as peer:
            serve = self._serve_http2 if peer.selected_alpn_protocol() == "h2" else self._serve_http1
            serve(peer, client_address[1])

    def _serve_http1(self, peer, port):
        while data := peer.recv(65536):
            self.requests.append(Seen(1, data.split()[1].decode(), {}, port, time.monotonic()))
            peer.sendall(b"HTTP/1.1 %d X\r\nContent-Length: 3\r\n\r\nold" % self._http1_status)

    def _serve_http2(self, peer, port):
        h2, hangs_up = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8")), False
        h2.initiate_connection()
        while not hangs_up and (data := peer.recv(65536)):
            for event in h2.receive_data(data):
                if isinstance(event, RequestReceived):
                    headers = dict(event.headers)
                    self.requests.append(Seen(2, headers[":path"], headers, port, time.monotonic()))
                    hangs_up = self.routes.get(headers[":path"], page("", 404))(h2, event.stream_id)
            peer.sendall(h2.data_to_send())
        # Closing with unread input would send a reset, which can make the client drop the last frames.
        peer.shutdown(socket.SHUT_WR)
        while peer.recv(65536):
            pass
