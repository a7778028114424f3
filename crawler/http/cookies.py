"""A bounded cookie jar for one site (RFC 6265 5.2 to 5.4), in memory only.

`http.cookiejar` takes 28 µs to store a response's cookies and 22 µs to write a request's, and has no limits.
"""

from collections.abc import Callable, Iterable
from datetime import UTC
from email.utils import parsedate_to_datetime
from math import inf
from typing import NamedTuple

from parser import host_of, hostname_of, origin_of

MAX_COOKIES = 50  # RFC 6265 6.1
MAX_COOKIE_CHARS = 4096  # the same
MAX_JAR_CHARS = 8000  # nginx and Apache refuse a longer header


class Cookie(NamedTuple):
    name: str
    value: str
    path: str  # with a closing slash
    hostname: str = ""  # empty for all hosts of the site
    is_secure: bool = False
    expires_at: float = inf
    is_pinned: bool = False  # it never makes room for another

    def __repr__(self) -> str:
        return f"Cookie({self.name})"


class CookieJar:
    """A cookie that came over HTTPS never goes over HTTP. `version` grows with each change."""

    __slots__ = ("__weakref__", "_cookies", "_given", "resets", "version")

    def __init__(self, given: Iterable[tuple[str, str, str]] = ()) -> None:
        """`given` are the operator's: path, name and value."""
        self._given = [Cookie(name, value, path, is_pinned=True) for path, name, value in given]
        self._cookies = list(self._given)
        self.version = self.resets = 0

    def __len__(self) -> int:
        return len(self._cookies)

    def __contains__(self, name: str) -> bool:
        return any(cookie.name == name for cookie in self._cookies)

    def reset(self) -> None:
        """Forget all that the site has set."""
        self._cookies = list(self._given)
        self.version += 1
        self.resets += 1

    def header_for(self, url: str, time: float) -> str:
        path, hostname, is_https = f"{_path_of(url)}/", hostname_of(host_of(url)), url[4] == "s"
        due = [
            cookie
            for cookie in self._cookies
            if path.startswith(cookie.path)
            and cookie.hostname in ("", hostname)
            and (is_https or not cookie.is_secure)
            and time < cookie.expires_at
        ]
        due.sort(key=lambda cookie: -len(cookie.path))
        return "; ".join([f"{cookie.name}={cookie.value}" for cookie in due])

    def store(
        self, url: str, lines: list[str], time: float, admits: Callable[[Cookie], bool], pin: bool
    ) -> bool:
        """Take in the values of Set-Cookie headers. Returns whether one of them was admitted to stay."""
        cookies = filter(None, (_parse(line, url, time) for line in lines[:MAX_COOKIES]))
        return sum(self._put(cookie, time, pin) for cookie in cookies if admits(cookie)) > 0

    def _put(self, new: Cookie, time: float, pin: bool) -> bool:
        old = next((each for each in self._cookies if _is_replaced_by(each, new)), None)
        kept = [each for each in self._cookies if each is not old and time < each.expires_at]
        if stays := time < new.expires_at:
            if not old or len(new.value) > len(old.value):
                while _is_over_limit([*kept, new]):
                    if spare := next((each for each in kept if not each.is_pinned), None):
                        kept.remove(spare)
                    elif old:  # a pinned cookie may grow: the site has to read it, and knows its own limit
                        break
                    else:
                        return False
            kept.append(new._replace(is_pinned=pin or bool(old and old.is_pinned)))
        self.version += (old.value if old else None) != (new.value if stays else None)
        self._cookies = kept
        return stays


def _is_replaced_by(old: Cookie, new: Cookie) -> bool:
    """Unlike in a browser, a cookie for the whole site and one for a host do not stand side by side."""
    is_same_host = old.hostname == new.hostname or not (old.hostname and new.hostname)
    return old.name == new.name and old.path == new.path and is_same_host


def _is_over_limit(cookies: list[Cookie]) -> bool:
    chars = sum(len(cookie.name) + len(cookie.value) + 3 for cookie in cookies)
    return len(cookies) > MAX_COOKIES or chars > MAX_JAR_CHARS


def _path_of(url: str) -> str:
    return url.partition("?")[0][len(origin_of(url)) :]


def _parse(line: str, url: str, time: float) -> Cookie | None:
    pair, *rest = line.split(";")
    name, equals, value = map(str.strip, pair.partition("="))
    if not (name and equals and len(line) <= MAX_COOKIE_CHARS and pair.isprintable()):
        return None
    fields = (each.partition("=") for each in rest)
    attributes = {key.strip().lower(): text.strip() for key, _, text in fields}
    hostname, domain = hostname_of(host_of(url)), attributes.get("domain", "").lower().lstrip(".")
    if domain and not f".{hostname}".endswith(f".{domain}"):
        return None
    if not (path := attributes.get("path", "")).startswith("/"):
        path = _path_of(url).rpartition("/")[0]
    for_whom = "" if domain else hostname
    return Cookie(name, value, path.rstrip("/") + "/", for_whom, url[4] == "s", _expiry(attributes, time))


def _expiry(attributes: dict[str, str], time: float) -> float:
    if (seconds := attributes.get("max-age", "")).removeprefix("-").isdecimal():
        return time + float(seconds)
    if "expires" not in attributes:
        return inf
    try:
        return parsedate_to_datetime(attributes["expires"]).replace(tzinfo=UTC).timestamp()
    except (ValueError, OverflowError):
        return inf
