"""Form login: fetch the form, post it with the credentials, and follow the redirects to a verdict."""

from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlencode

from checkpoint import MAX_REDIRECTS, Outcome
from crawler.access.channel import HostChannel
from crawler.access.walls import Admission, admission_to_page, is_login_form, leads_to_login
from crawler.http.cookies import CookieJar
from crawler.http.fetcher import CookieUse, FormPost
from crawler.http.response import CONTENT, REDIRECTS, FetchError, FetchResult, Response
from crawler.processing.redirects import location_of
from crawler.settings import FormLogin
from parser import LoginForm, find_login_form, origin_of, resolve

_OTHER_WAY = "give `cookies` from a browser instead"
_OTHER_SITE = f"name the table after that origin if the pages are there, or {_OTHER_WAY}"


class LoggedIn(NamedTuple):
    is_evident: bool  # the site showed that it took the password; else it only did not refuse it
    landing: tuple[str, Admission] | None = None


class LoginFailure(NamedTuple):
    reason: str
    may_pass: bool = False  # the site failed, and said nothing against the login
    has_posted: bool = False


async def log_in(
    login: FormLogin, jar: CookieJar, host: HostChannel, doubt: Callable[[str], None]
) -> LoggedIn | LoginFailure | None:
    """None: the host is stopping. Nothing is asked of an origin other than the login's.

    `doubt` hears at once of what looks like a refusal, since the worker may not live to see the verdict.
    """
    jar.reset()
    url, page = await _follow(login, host, login.url, await host.ask(login.url, CookieUse.KEEP))
    if not isinstance(page, Response):
        return page and _failure(login, page, has_posted=False)
    if page.status in REDIRECTS:
        where = origin_of(location_of(url, page) or url)
        return LoginFailure(f"{login.url} redirects to {where}, which gets no password; {_OTHER_SITE}")
    if page.status not in CONTENT:
        return LoginFailure(f"{login.url} gives HTTP {page.status}; check `login_url`")
    if (form := _form_in(login, url, page)) is None:
        if jar and admission_to_page(page) is Admission.MEMBER:  # by the cookies of cookies.txt
            return LoggedIn(True, (url, Admission.MEMBER))
        wanted = f"the field {login.password_field}" if login.password_field else "a password field"
        return LoginFailure(f"{login.url} has no form with {wanted}; if a script makes it, {_OTHER_WAY}")
    if flaw := _flaw_of(login, form):
        return LoginFailure(f"the form at {login.url} {flaw}")
    filled = {login.username_field or form.username: login.username, form.password: login.password}
    filled |= login.fields
    fields = [*((name, value) for name, value in form.fields if name not in filled), *filled.items()]
    body = urlencode(fields, encoding=form.encoding, errors="xmlcharrefreplace").encode()
    version = jar.version
    answer = await host.ask(form.action, CookieUse.KEEP, post := FormPost(body, url))
    if isinstance(answer, Response) and _leads_back(login, form.action, answer):
        doubt(_refusal(login).reason)
    landed_at, answer = await _follow(login, host, form.action, answer, post)
    return _verdict(login, form, landed_at, answer, jar.version != version)


async def _follow(
    login: FormLogin, host: HostChannel, url: str, result: FetchResult | None, post: FormPost | None = None
) -> tuple[str, FetchResult | None]:
    """The last URL that answered. A redirect is the result if it leads where we may not go."""
    for _ in range(MAX_REDIRECTS):
        if not isinstance(result, Response) or result.status not in REDIRECTS:
            break
        if not (target := location_of(url, result)) or origin_of(target) not in login.origins:
            break
        has_posted, post = post is not None, post if result.status in (307, 308) else None
        onward = await host.ask(target, CookieUse.KEEP, post)
        if has_posted and not post and not isinstance(onward, Response):
            break  # the form has had its answer, whether or not the page after it can be had
        url, result = target, onward
    return url, result


def _form_in(login: FormLogin, url: str, page: Response) -> LoginForm | None:
    if (form := find_login_form(page.body, page.content_type, login.password_field)) is None:
        return None
    base = resolve(url, form.base, clean=False) or url
    return form._replace(action=(resolve(base, form.action, clean=False) or "") if form.action else url)


def _flaw_of(login: FormLogin, form: LoginForm) -> str:
    if not (form.is_post and form.action):
        return f"is not sent by POST; {_OTHER_WAY}"
    if origin_of(form.action) not in login.origins:
        return f"posts to {origin_of(form.action)}, which gets no password; {_OTHER_SITE}"
    if not (login.username_field or form.username):
        return "has no field for a name; set `username_field`"
    return ""


def _verdict(
    login: FormLogin, form: LoginForm, url: str, answer: FetchResult | None, has_new_cookie: bool
) -> LoggedIn | LoginFailure | None:
    if not isinstance(answer, Response):
        return answer and _failure(login, answer, has_posted=True)
    refused = _refusal(login)
    if answer.status in REDIRECTS:
        return refused if _leads_back(login, url, answer) else LoggedIn(has_new_cookie)
    has_moved_on = url != form.action and not leads_to_login(url, login.url)
    if answer.status >= 400 and not has_moved_on:
        return refused._replace(reason=f"{refused.reason} (HTTP {answer.status})")
    if answer.status not in CONTENT:
        return LoggedIn(False)
    admission, again = admission_to_page(answer), _form_in(login, url, answer)
    has_same_form = again is not None and (again.username, again.password) == (form.username, form.password)
    if has_same_form and (admission is not Admission.MEMBER or is_login_form(url, answer)):
        return refused
    is_evident = admission is Admission.MEMBER or (has_moved_on and has_new_cookie)
    return LoggedIn(is_evident, (url, admission) if url != form.action else None)


def _leads_back(login: FormLogin, url: str, answer: Response) -> bool:
    return answer.status in REDIRECTS and leads_to_login(location_of(url, answer) or url, login.url)


def _refusal(login: FormLogin) -> LoginFailure:
    return LoginFailure(f"{login.url} refused the username or password", has_posted=True)


def _failure(login: FormLogin, error: FetchError, has_posted: bool) -> LoginFailure:
    what = f"the form at {login.url}" if has_posted else login.url
    if error.outcome is Outcome.DISALLOWED:
        return LoginFailure(f"robots.txt forbids {what} ({error.detail}); allow it there, or {_OTHER_WAY}")
    return LoginFailure(f"{what} fails: {error.detail}", may_pass=True, has_posted=has_posted)
