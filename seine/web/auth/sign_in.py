"""Sign-in: a token is exchanged for a session. It travels only in a form's body."""

import asyncio
import re
from urllib.parse import parse_qsl

from aiohttp import web

from seine.web.api.errors import HttpError
from seine.web.api.requests import read_body
from seine.web.auth.access import is_from_another_page
from seine.web.auth.credentials import SESSION_S
from seine.web.pages.rendering import render
from seine.web.service import SERVICE

# Relative to this server's root, which a proxy may have put under a path of its own.
_OWN_PAGE = re.compile(r"\./(?![/\\])[!-~]*")


def _refuse_other_pages(request: web.Request) -> None:
    if is_from_another_page(request.headers):
        raise HttpError(403, "this form works only from the server's own page")


async def sign_in_page(request: web.Request) -> web.Response:
    return render(request, "sign_in.html", onward="./", is_wrong=False)


async def sign_in(request: web.Request) -> web.Response:
    _refuse_other_pages(request)
    authorizer, fields = (
        request.app[SERVICE].authorizer,
        dict(parse_qsl((await read_body(request)).decode("latin-1"))),
    )
    onward = given if _OWN_PAGE.fullmatch(given := fields.get("onward", "")) else "./"
    if not (role := await authorizer.role_of_token(request, fields.get("token", ""))):
        return render(request, "sign_in.html", status=403, onward=onward, is_wrong=True)
    authorizer.credentials.end_session(authorizer.cookie_of(request))
    cookie = await asyncio.to_thread(authorizer.credentials.begin_session, role)
    response = web.Response(status=303, headers={"Location": onward})
    is_https = request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(
        authorizer.cookie_name,
        cookie,
        max_age=SESSION_S,
        httponly=True,
        samesite="Lax",
        secure=is_https,
    )
    return response


async def sign_out(request: web.Request) -> web.Response:
    _refuse_other_pages(request)
    authorizer = request.app[SERVICE].authorizer
    authorizer.credentials.end_session(authorizer.cookie_of(request))
    response = web.Response(status=303, headers={"Location": "./"})
    response.del_cookie(authorizer.cookie_name)
    return response
