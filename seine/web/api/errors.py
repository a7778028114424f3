"""HTTP errors, JSON responses and security headers."""

from collections.abc import Mapping

from aiohttp import web
from pydantic_core import to_json

POLICY = "Content-Security-Policy"
NOTHING_ALLOWED = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'"
WITHOUT_SCRIPTS = f"{NOTHING_ALLOWED}; style-src 'self'; img-src 'self'; form-action 'self'"
WITH_OUR_SCRIPTS = f"{WITHOUT_SCRIPTS}; script-src 'self'; connect-src 'self'"

#: On every answer that does not set them itself.
SAFE_HEADERS = {
    POLICY: NOTHING_ALLOWED,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # a result's site does not learn the query
    "Cache-Control": "private, no-cache",
}


def json_reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    """Bytes are taken to be JSON already."""
    body = value if isinstance(value, bytes) else to_json(value)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


class HttpError(Exception):
    """A request that gets an error in place of its answer."""

    def __init__(
        self, status: int, message: str, headers: Mapping[str, str] | None = None, for_people: str = ""
    ) -> None:
        """A page shows `for_people`, where the message would mean nothing to its reader."""
        super().__init__(message.encode(errors="replace").decode())
        self.status, self.headers = status, dict(headers or {})
        self.for_people = for_people or str(self)

    def as_json(self) -> web.Response:
        return json_reply({"error": str(self)}, self.status, self.headers)
