"""Serve a generated shop of N products on loopback, and print its address."""

import asyncio
import socket
import sys
from contextlib import suppress

import uvloop
from aiohttp import web as http

from benchmarks.shop.model import Shop


async def serve_forever(shop: Shop) -> None:
    """Products' pages are made beforehand, so that the server is never what a crawler waits for."""
    ready = {each.path: (shop.page(each.path) or "").encode() for each in shop.products}

    async def answer(request: http.BaseRequest) -> http.Response:
        body = ready.get(request.raw_path) or (shop.page(request.raw_path) or "").encode()
        return http.Response(
            body=body, status=200 if body else 404, content_type="text/html", charset="utf-8"
        )

    listener = socket.create_server(("127.0.0.1", 0))
    server = await asyncio.get_running_loop().create_server(
        http.Server(answer, access_log=None), sock=listener
    )
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        uvloop.run(serve_forever(Shop(int(sys.argv[1]))))
