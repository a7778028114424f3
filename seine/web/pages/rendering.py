"""Templates. Everything is escaped, and a value becomes a link only by way of `href`.

Addresses in pages are relative, so a proxy may put the server under any path.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote, urlencode

import jinja2
from aiohttp import web

from seine.searching.titles import name_in
from seine.terminal import count, duration, printable
from seine.web.api.errors import POLICY, WITH_OUR_SCRIPTS, WITHOUT_SCRIPTS, HttpError
from seine.web.documents import PREFIX
from seine.web.service import SERVICE

_THEMES = ("light", "dark")


def href(url: str) -> str:
    """Where a link to an indexed URL goes; "" for one that is not safe to follow, such as javascript:."""
    if url.startswith(PREFIX):
        return "." + url
    return url if url.lower().startswith(("http://", "https://")) else ""


def crumbs(url: str) -> list[str]:
    """The site and the path's parts, as people read them."""
    if not href(url):
        return [printable(url)]
    rest = url.removeprefix(PREFIX) if url.startswith(PREFIX) else url.partition("://")[2]
    return [printable(unquote(part)) for part in rest.split("/") if part] or [url]


def address(page: str, kept: Mapping[str, object] | None = None, /, **fields: object) -> str:
    """`fields` override those that are `kept`. Empty ones are left out."""
    fields = {"q": "", **(kept or {}), **fields}
    query = urlencode({name: value for name, value in fields.items() if value}, errors="replace")
    return f"./{page}?{query}" if query else f"./{page}"


def _size(size_bytes: float) -> str:
    for unit, power in (("TB", 12), ("GB", 9)):
        if size_bytes >= 10**power:
            return f"{size_bytes / 10**power:,.1f} {unit}"
    return f"{size_bytes / 1e6:,.0f} MB"


_FILTERS: dict[str, Callable[..., Any]] = {
    "href": href,
    "crumbs": crumbs,
    "name_in": name_in,
    "counted": count,
    "duration": duration,
    "size": _size,
    "number": "{:,}".format,
    "ago": lambda moment: duration(max(0, time.time() - moment)).replace(".0", "") + " ago",
    "date": lambda moment: time.strftime("%-d %B %Y, %H:%M UTC", time.gmtime(moment)),
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("seine.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(_FILTERS)
_TEMPLATES.globals["address"] = address


def _root_of(request: web.BaseRequest) -> str:
    return "../" * (request.rel_url.raw_path.count("/") - 1) or "./"


def frame_of(request: web.Request) -> dict[str, Any]:
    """What every page needs to know of its reader."""
    authorizer, theme = request.app[SERVICE].authorizer, request.cookies.get("seine-theme")
    return {
        "root": _root_of(request),
        "theme": theme if theme in _THEMES else "",
        "role": role.value if (role := authorizer.signed_in_as(request)) else "",
    }


def text_of(template: str, values: dict[str, Any]) -> bytes:
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")


def page_of(template: str, values: dict[str, Any], status: int = 200, scripts: bool = True) -> web.Response:
    """Any thread may call this."""
    return web.Response(
        body=text_of(template, values | {"scripts": scripts}),
        status=status,
        content_type="text/html",
        charset="utf-8",
        headers={POLICY: WITH_OUR_SCRIPTS if scripts else WITHOUT_SCRIPTS},
    )


def render(request: web.Request, template: str, *, status: int = 200, **values: Any) -> web.Response:
    return page_of(template, frame_of(request) | values, status)


def failure_page(request: web.BaseRequest, refusal: HttpError) -> web.Response:
    """For a request that never reached the application, or broke it. So it asks nothing about the reader."""
    values = {"root": _root_of(request), "theme": "", "role": "", "refusal": refusal}
    return page_of("refusal.html", values, refusal.status)


def refusal_page(request: web.Request, refusal: HttpError) -> web.Response:
    if "WWW-Authenticate" in refusal.headers:
        onward = f".{request.rel_url}"
        response = render(request, "sign_in.html", status=refusal.status, onward=onward, is_wrong=False)
    else:
        response = render(request, "refusal.html", status=refusal.status, refusal=refusal)
    response.headers.update(refusal.headers)
    return response
