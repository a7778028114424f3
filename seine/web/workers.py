"""The server's further processes: how the primary keeps them running, and how they reach it."""

import asyncio
import sys
from pathlib import Path

from aiohttp import ClientError, ClientSession, ClientTimeout, DummyCookieJar, UnixConnector, web
from yarl import URL

from seine.terminal import log
from seine.web.api.errors import HttpError
from seine.web.api.requests import MAX_PART_BYTES, read_body
from seine.web.auth.credentials import Credentials, Role
from seine.web.jobs.process import end_process

_PROGRAM = "from seine.web.process import serve_as_worker; serve_as_worker()"
_RESTART_S = 1.0
_HOP_BY_HOP = ("Connection", "Keep-Alive", "Transfer-Encoding", "Expect", "Upgrade")


async def keep_worker(launch: bytes, listener_fd: int) -> None:
    """Run a worker, and another whenever it ends, until this is cancelled. It ends when its input closes."""
    while True:
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", _PROGRAM),
                stdin=asyncio.subprocess.PIPE,
                pass_fds=[listener_fd],
                start_new_session=True,  # Ctrl-C reaches only the primary, which stops the rest in order
            )
        except OSError as error:
            log.error(f"A search process cannot start: {error.strerror}")
        else:
            assert process.stdin
            try:
                process.stdin.write(launch)
                log.error(f"A search process ended with status {await process.wait()}, and is started again.")
            finally:
                await end_process(process)
        await asyncio.sleep(_RESTART_S)


class Primary:
    """A worker's reverse proxy to the primary, for requests that it has found to be the operator's."""

    def __init__(self, socket: Path, credentials: Credentials) -> None:
        self._token = credentials.tokens[Role.OPERATOR]
        self._session = ClientSession(
            connector=UnixConnector(str(socket), force_close=True),
            cookie_jar=DummyCookieJar(),
            timeout=ClientTimeout(),
            auto_decompress=False,
            max_field_size=MAX_PART_BYTES,
        )

    async def answer(self, request: web.Request) -> web.StreamResponse:
        headers = request.headers.copy()
        headers["Authorization"] = f"Bearer {self._token}"
        for name in _HOP_BY_HOP:
            headers.popall(name, None)
        url, body = (
            URL(f"http://primary{request.rel_url.raw_path_qs}", encoded=True),
            await read_body(request),
        )
        try:
            reply = await self._session.request(
                request.method, url, headers=headers, data=body or None, allow_redirects=False
            )
        except ClientError:
            raise HttpError(503, "the server is stopping", {"Retry-After": "5"}) from None
        async with reply:
            response = web.StreamResponse(status=reply.status, headers=reply.headers)
            for name in _HOP_BY_HOP:
                response.headers.popall(name, None)
            await response.prepare(request)
            try:
                async for piece in reply.content.iter_any():
                    await response.write(piece)
            except ClientError as error:  # the client must not take a cut answer for a whole one
                raise ConnectionResetError from error
        return response

    async def close(self) -> None:
        await self._session.close()
