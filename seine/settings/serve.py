"""The settings of the web server."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from seine.settings.fields import Fields, OrNone, WordList

_ORIGIN = re.compile(r"\*|https?://[^/?#@*\s]+")


def server_origin(host: str, port: int | str) -> str:
    host = host.strip("[]")
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _as_browsers_send_them(origins: tuple[str, ...]) -> tuple[str, ...]:
    cleaned = tuple(origin.lower().removesuffix("/") for origin in origins)
    if not all(map(_ORIGIN.fullmatch, cleaned)):
        raise ValueError("should be origins such as https://example.org, or *")
    return tuple(origin.removesuffix(":443" if origin.startswith("https") else ":80") for origin in cleaned)


def _fit_for_a_header(token: str) -> str:
    if not re.fullmatch(r"[!-~]{8,512}", token):
        raise ValueError("should be 8 to 512 ASCII characters without spaces")
    return token


_Token = Annotated[Annotated[str, AfterValidator(_fit_for_a_header)] | None, OrNone]


class ServeFields(Fields):
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65_535)] = 8000  # 0: any free one
    serve_workers: Annotated[int, Field(ge=1, le=64)] = 1
    token: _Token = None
    reader_token: _Token = None
    # Whether searching needs a token. None: it does if a page was fetched with a login.
    private_search: Annotated[bool | None, OrNone] = None
    trust_local: bool = True  # whether a local request from the server's own account goes without the token
    cors_origins: Annotated[WordList, AfterValidator(_as_browsers_send_them)] = ()
    record_searches: bool = False  # whether to count frequent and empty searches
    cache: bool = True  # whether a configured Redis also keeps results
