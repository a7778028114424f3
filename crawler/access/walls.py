"""Login wall detection: what a response shows of the login with which it was asked for."""

import re
from enum import IntEnum

from crawler.http.response import CONTENT, REDIRECTS, FetchResult, Response
from crawler.processing.redirects import location_of
from parser import MediaKind, is_login_page, is_login_url

# These are for a body in lower case, which is several times quicker than ignoring case.
_PASSWORD_FIELD = re.compile(rb"""type\s*=\s*["']?password""")
_LOG_OUT_LINK = re.compile(rb"""=(?:(?<=href=)|(?<=action=))[^\s<>]{0,200}?(?:log|sign)[-_]?out""")
_LOG_IN_LINK = re.compile(rb"""href=[^\s<>]{0,200}?(?:log|sign)[-_]?in\b""")
_SHARED_PATH = re.compile(r"https?://[^/]+/(?:[^?]*index\.\w+)?")  # other pages differ only in their query


class Admission(IntEnum):
    NONE = 0
    STRANGER = 1  # a page that offers to log in
    PAGE = 2
    MEMBER = 3  # a page that offers to log out


def admission_of(url: str, result: FetchResult | None) -> Admission | None:
    """None for a failure, which says nothing about a login."""
    if not isinstance(result, Response):
        return None
    if result.status not in CONTENT or is_login_form(url, result):
        return Admission.NONE
    return admission_to_page(result)


def admission_to_page(response: Response) -> Admission:
    if _LOG_OUT_LINK.search(body := _markup(response)):
        return Admission.MEMBER
    return Admission.STRANGER if _LOG_IN_LINK.search(body) or _PASSWORD_FIELD.search(body) else Admission.PAGE


def wall_in(url: str, response: Response, login_url: str) -> str:
    """How a response denies its page, or "". `login_url` is the operator's, if there is one."""
    if response.status in (401, 403):
        return f"HTTP {response.status}"
    if response.status in REDIRECTS and (target := location_of(url, response)):
        is_wall = leads_to_login(target, login_url) and not leads_to_login(url, login_url)
        return f"redirects to {target}" if is_wall else ""
    return "a login form in place of the page" if is_login_form(url, response) else ""


def leads_to_login(url: str, login_url: str) -> bool:
    page = url.partition("?")[0]
    return is_login_url(url) or (page == login_url.partition("?")[0] and not _SHARED_PATH.fullmatch(page))


def is_login_form(url: str, response: Response) -> bool:
    """A form to change a password has more fields for one, beside a way to log out."""
    body = _markup(response)
    passwords = len(_PASSWORD_FIELD.findall(body))
    if not (passwords or b"samlrequest" in body) or (passwords > 1 and _LOG_OUT_LINK.search(body)):
        return False
    return is_login_page(response.body, response.content_type, url)


def _markup(response: Response) -> bytes:
    return response.body.lower() if response.media_kind is MediaKind.HTML else b""
