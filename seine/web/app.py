"""Request dispatch: routing, authorisation, validation and error handling."""

import time
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from querier import QueryError
from seine.errors import BadInput
from seine.terminal import log
from seine.web.api.errors import SAFE_HEADERS, HttpError, json_reply
from seine.web.api.openapi import describe
from seine.web.api.requests import MAX_PART_BYTES, read_form
from seine.web.auth.access import Need
from seine.web.live_index import is_expected
from seine.web.pages.rendering import refusal_page
from seine.web.routes import API, PAGES, Endpoint
from seine.web.service import SERVICE, Service

# Browsers refuse a module or a style sheet under any other type, and a system's own table may have one.
_STATIC_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_WITH_A_SLASH = {f"{page.path}/" for page in PAGES if page.path != "/"}
_NOT_A_PAGE = "this address is for a form or a program, and not a page to open"


def build_app(service: Service) -> web.Application:
    app = web.Application(middlewares=[_unrouted], client_max_size=MAX_PART_BYTES)
    app[SERVICE] = service
    for route in (*API, *PAGES):
        add = app.router.add_get if route.method == "GET" else app.router.add_post
        add(route.path, _handler_of(route, service))
    app.router.add_get("/openapi.json", _openapi)
    for file in Path(__file__).with_name("static").iterdir():
        app.router.add_get(f"/static/{file.name}", partial(_static, file))
    app.on_response_prepare.append(_add_headers)
    return app


def _handler_of(route: Endpoint, service: Service) -> Handler:
    shows_pages = route in PAGES or isinstance(route.gives, str)  # a person may have clicked on it

    async def handle(request: web.Request) -> web.StreamResponse:
        began = time.perf_counter()
        try:
            if service.primary and route.need is Need.OPERATE:
                await service.authorizer.check(request, route.need)
                return await service.primary.answer(request)  # which counts it too
            response = await _answer(route, service, request)
        except HttpError as refusal:
            response = _refused(request, refusal, shows_pages)
        service.metrics.requests.labels(route.handler.__name__, response.status).inc()
        if route.is_search and (request.query_string or request.body_exists):
            service.metrics.searches.observe(time.perf_counter() - began)
        return response

    return handle


async def _answer(route: Endpoint, service: Service, request: web.Request) -> web.StreamResponse:
    was_private = service.authorizer.is_private
    await service.authorizer.check(request, route.need)
    try:
        if route.form:
            return await route.handler(request, await read_form(request, route.form))
        return await route.handler(request)
    except (QueryError, BadInput) as error:
        raise HttpError(400, str(error)) from None
    except ConnectionError:
        raise
    except Exception as error:
        if not is_expected(error):
            raise
        log.error(f"{request.method} {route.path} failed: {error}")
        cause = getattr(error, "strerror", None) or "its log says why"  # which may name private paths
        raise HttpError(503, f"the server cannot use its files: {cause}") from None
    finally:
        # The request may have waited for an index that turned out private. Even an error would tell of it.
        if service.authorizer.is_private and not was_private:
            await service.authorizer.check(request, route.need)


def _refused(request: web.Request, refusal: HttpError, shows_pages: bool) -> web.Response:
    if shows_pages and "text/html" in request.headers.get("Accept", ""):
        return refusal_page(request, refusal)
    return refusal.as_json()


@web.middleware
async def _unrouted(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Preflights, and aiohttp's own refusals in our form."""
    try:
        return await handler(request)
    except web.HTTPMethodNotAllowed as error:
        allowed = {"Allow": ", ".join(sorted({*error.allowed_methods, "OPTIONS"}))}
        if request.method == "OPTIONS":
            return web.Response(status=204, headers=allowed)
        refusal = HttpError(405, f"this address takes {allowed['Allow']}", allowed, _NOT_A_PAGE)
        return _refused(request, refusal, shows_pages=True)
    except web.HTTPClientError:
        if request.rel_url.raw_path in _WITH_A_SLASH:
            page = request.rel_url.raw_path.split("/")[-2]  # relative, for a proxy that adds a path
            onward = f"../{page}?{request.rel_url.raw_query_string}".removesuffix("?")
            return web.Response(status=308, headers={"Location": onward})
        return _refused(request, HttpError(404, "there is nothing at this address"), shows_pages=True)


async def _static(file: Path, _: web.Request) -> web.FileResponse:
    return web.FileResponse(file, headers={"Content-Type": _STATIC_TYPES[file.suffix]})


async def _openapi(request: web.Request) -> web.Response:
    return json_reply(describe(API, request.app[SERVICE].authorizer))


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    headers = response.headers
    # Or the browser's Back would show a page after Sign out.
    if request.app[SERVICE].authorizer.cookie_of(request) and not request.path.startswith("/static/"):
        headers["Cache-Control"] = "no-store"
    for name, value in SAFE_HEADERS.items():
        headers.setdefault(name, value)
    headers.update(request.app[SERVICE].origins.headers_for(request))
    headers.update(request.app[SERVICE].cors.headers_for(request))
    headers["Server"] = "seine"
