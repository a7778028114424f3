"""The origin rule: a page of a seeded site may search that origin's public pages. See docs/widget.md.

Any program can send any `Origin`, so the header is no credential. The rule applies after `Authorizer` has
let a request through, and only narrows what that request could have read.
"""

import asyncio
import math
import time
from contextlib import suppress

from aiohttp import web

from parser import host_of, without_www
from seine.errors import BadInput
from seine.shared_state import state_of
from seine.web.api.errors import HttpError
from seine.web.auth.cors import Cors
from seine.web.config import ServerConfig

#: Any origin may read its answers, so its handler refuses those that may not search.
WIDGET_PATH = "/api/instant"
_PATHS = {"/api/search", "/api/suggest", WIDGET_PATH}  # their handlers call `confinement_of`
_IS_CONFINED = web.RequestKey("is_confined", bool)
_LOOK_EVERY_S = 1.0


class SeededOrigins:
    def __init__(self, config: ServerConfig, cors: Cors) -> None:
        self._config, self._cors = config, cors
        self._sites: set[str] = set()  # hosts without `www.`
        self._stamps: list[object] = []
        self._looked_at = -math.inf
        self._looking = asyncio.Lock()

    async def confinement_of(self, request: web.Request) -> str:
        """The origin whose pages alone the request may search, or "" for the whole index."""
        origin = request.headers.get("Origin")
        if origin is None or self._cors.allows(origin):
            return ""
        async with self._looking:
            if time.monotonic() > self._looked_at + _LOOK_EVERY_S:
                with suppress(BadInput, OSError):  # as while seine.toml is edited: the last seeds stand
                    await asyncio.to_thread(self._read_seeds)
                self._looked_at = time.monotonic()
        scheme, _, host = origin.partition("://")
        if scheme in ("http", "https") and without_www(host) in self._sites:
            request[_IS_CONFINED] = True
            return origin
        if request.path == WIDGET_PATH:
            raise HttpError(
                403, f"{origin[:300]} is neither a seed of this server's crawl nor in cors_origins"
            )
        return ""  # and the browser keeps the answer from the page

    def headers_for(self, request: web.BaseRequest) -> dict[str, str]:
        if request.path not in _PATHS:
            return {}
        origin = request.headers.get("Origin", "")
        if origin and origin.isascii() and (request.path == WIDGET_PATH or _IS_CONFINED in request):
            return {"Vary": "Origin", "Access-Control-Allow-Origin": origin}
        return {"Vary": "Origin"}

    def _read_seeds(self) -> None:
        """The sites of the seeds, and those that seeds redirect to."""
        folders, stamps = self._config.related_folders(), list[object]()
        for folder in folders:
            with suppress(FileNotFoundError):
                status = (folder.pages / "control.events").stat()
                stamps.append((folder, status.st_size, status.st_mtime_ns))
        if stamps != self._stamps:
            urls = []
            for state in map(state_of, folders):
                urls += [
                    *state.seeds,
                    *(url for seed, url in state.scope_extensions if state.seed_with(seed)),
                ]
            self._sites, self._stamps = {without_www(host_of(url)) for url in urls}, stamps
