"""Per-site settings: the `[sites]` tables of seine.toml, and the secrets that they name."""

import re
import ssl
import time
from base64 import b64encode
from collections.abc import Collection, Mapping
from pathlib import Path

from crawler.settings import FormLogin, OriginSettings
from parser import host_of, hostname_of, origin_of, resolve
from seine.errors import BadInput
from seine.folder import read_text
from seine.settings import Settings
from seine.settings.crawl import Secret, SiteFields
from seine.settings.seeds import parse_seed

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# Unix time, which Chrome's extensions write with a fraction. A session's cookie has 0, -1 or nothing.
_EXPIRY = re.compile(r"(?:-?\d+(?:\.\d+)?)?")


def site_access(
    settings: Settings, environment: Mapping[str, str], seeds: Collection[str] = ()
) -> dict[str, OriginSettings]:
    """By origin. A table named without a scheme is for https, and for http only where a seed says http."""
    plain_hosts = {host_of(seed) for seed in seeds if seed.startswith("http:")} if settings.sites else set()
    by_origin: dict[str, OriginSettings] = {}
    for name, fields in settings.sites.items():
        try:
            seed = parse_seed(name)
            if not seed.is_whole_site:
                raise BadInput("name a host, without a path")
            host = host_of(seed.url)
            origins = [seed.url.rstrip("/") if "://" in name else f"https://{host}"]
            if "://" not in name and host in plain_hosts:
                origins.insert(0, f"http://{host}")
            by_origin |= dict.fromkeys(origins, _access(fields, origins, environment))
        except BadInput as error:
            raise BadInput(f'[sites."{name}"]: {error}') from None
    return by_origin


def check_proxy(url: str | None) -> str | None:
    if url is not None and not re.fullmatch(r"https?://(\S+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?/?", url):
        raise BadInput("a proxy looks like http://HOST:PORT")
    return url


def _access(fields: SiteFields, origins: list[str], environment: Mapping[str, str]) -> OriginSettings:
    headers = {name: _reveal(value, environment) for name, value in fields.headers.items()}
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or _CONTROL.search(value):
            raise BadInput(f"the header {name!r} has a character that HTTP does not allow")
    if (fields.username is None) != (fields.password is None):
        raise BadInput("username and password go together")
    form = _form_login(fields, origins, environment)
    if fields.username is not None and fields.password is not None and not form:
        login = f"{_reveal(fields.username, environment)}:{_reveal(fields.password, environment)}"
        headers["Authorization"] = f"Basic {b64encode(login.encode(errors='surrogateescape')).decode()}"
    if fields.ca_file:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(fields.ca_file)
        except OSError as error:
            raise BadInput(f"cannot use the ca_file {fields.ca_file}: {error.strerror}") from None
    cookies = _read_cookies(fields.cookies, hostname_of(host_of(origins[0]))) if fields.cookies else None
    proxy = check_proxy(_reveal(fields.proxy, environment)) if fields.proxy else None
    return OriginSettings(
        headers,
        cookies,
        fields.ca_file,
        proxy,
        fields.delay,
        fields.per_host,
        form,
        fields.has_login,
        fields.render,
        fields.render_posts,
    )


def _form_login(fields: SiteFields, origins: list[str], environment: Mapping[str, str]) -> FormLogin | None:
    """A `login_url` that is only a path is on the first of the origins."""
    if fields.login_url is None:
        if fields.username_field or fields.password_field or fields.login_fields:
            raise BadInput("username_field, password_field and login_fields need a login_url")
        return None
    if fields.username is None or fields.password is None:
        raise BadInput("login_url needs a username and a password")
    url = resolve(f"{origins[0]}/", fields.login_url, clean=False)
    if not url or origin_of(url) not in origins:
        raise BadInput(
            f"login_url must be a path, or a URL on {' or '.join(origins)}, which alone gets the password"
        )
    return FormLogin(
        url,
        frozenset(origins),
        _reveal(fields.username, environment),
        _reveal(fields.password, environment),
        fields.username_field,
        fields.password_field,
        {name: _reveal(value, environment) for name, value in fields.login_fields.items()},
    )


def _reveal(value: str | Secret, environment: Mapping[str, str]) -> str:
    if isinstance(value, str):
        return value
    if value.file:
        # Blank lines are an editor's, but a password may begin or end with a space.
        if not (lines := list(filter(str.strip, read_text(value.file).split("\n")))):
            raise BadInput(f"{value.file} should hold a secret, and is empty")
        return "\n".join(lines)
    if not value.env:
        raise BadInput('a secret looks like {env = "NAME"} or {file = "PATH"}')
    if not environment.get(value.env):
        raise BadInput(f"the variable {value.env} is not set, in the environment or in .env")
    return environment[value.env]


def _read_cookies(path: Path, hostname: str) -> tuple[tuple[str, str, str], ...]:
    """The host's cookies from a Netscape cookies.txt. `http.cookiejar` refuses what editors make of one."""
    cookies: list[tuple[bool, bool, tuple[str, str, str]]] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        text = line.strip().removeprefix("#HttpOnly_")
        fields = text.split("\t") if "\t" in text else text.split(None, 6)
        if not text or text.startswith("#") or (not cookies and len(fields) < 6 and "\t" not in text):
            continue
        if len(fields) not in (6, 7) or not _EXPIRY.fullmatch(fields[4].strip()) or _CONTROL.search(text):
            raise BadInput(f"{path}, line {number}: not a cookies.txt line of seven fields")
        domain, for_subdomains, under, _, expires, name, value = [*map(str.strip, fields), ""][:7]
        shared = (for_subdomains.upper() == "TRUE" or domain.startswith(".")) and not hostname[-1].isdigit()
        domain = domain.lower().lstrip(".")
        applies = domain == hostname or (shared and hostname.endswith(f".{domain}"))
        expired = 0 < float(expires or 0) < time.time()
        cookies.append((applies, expired, (under.rstrip("/") + "/", name, value)))
    if not any(applies for applies, _, _ in cookies):
        raise BadInput(f"{path} holds no cookie for {hostname} in Netscape's cookies.txt format")
    return tuple(cookie for applies, expired, cookie in cookies if applies and not expired)
