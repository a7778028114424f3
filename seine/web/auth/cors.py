"""CORS: the origins that may read the API from a browser. They still need any token."""

from collections.abc import Iterable, Mapping

from aiohttp import web

_DEVELOPMENT = ("http://localhost:3000", "http://127.0.0.1:3000")
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "600",
}


class Cors:
    def __init__(self, origins: Iterable[str], variables: Mapping[str, str]) -> None:
        is_development = variables.get("ENV", "").strip().lower() == "development"
        self._origins = {*origins, *(_DEVELOPMENT if is_development else ())}

    def allows(self, origin: str) -> bool:
        return origin in self._origins or "*" in self._origins

    def headers_for(self, request: web.BaseRequest) -> dict[str, str]:
        if not self._origins:
            return {}
        origin = "*" if "*" in self._origins else request.headers.get("Origin", "")
        if origin not in self._origins:
            return {"Vary": "Origin"}
        preflight = _PREFLIGHT if request.method == "OPTIONS" else {}
        return {"Vary": "Origin", "Access-Control-Allow-Origin": origin, **preflight}
