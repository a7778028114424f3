"""Removal of tracking and session parameters. Every other byte of the URL stays.

Removing a real parameter loses pages, while keeping a useless one only repeats them. So a name that
could mean something else, such as `sid`, goes only when its value looks like a random token.
"""

import re
from collections.abc import Callable

_TRACKING = (
    r"utm_\w+|gclid|gclsrc|dclid|gbraid|wbraid|gad_source|gad_campaignid|srsltid|_ga|_gl|fbclid|igshid"
    r"|msclkid|yclid|ysclid|twclid|ttclid|li_fat_id|mc_cid|mc_eid|mkt_tok|_hsenc|_hsmi|__hstc|__hssc|__hsfp"
    r"|hsctatracking|(?:pk|mtm)_(?:campaign|source|medium|content|kwd|keyword|cid)|s_kwcid|vero_id"
    r"|oly_anon_id|oly_enc_id|_openstat"
)
_SESSION = r"jsessionid|phpsessid|aspsessionid[a-z]*|asp\.net_sessionid|cfid|cftoken|oscsid|zenid|cgisessid"
_MAYBE_SESSION = r"sid|sess|sessid|sessionkey"
AMBIGUOUS_SESSION = (
    r"session|session[_-]?id"  # in a query, even a token may name a page: see session_tokens.py
)
# 96 bits of hex or more, with a letter among the digits, or PHP's 26 characters. A UUID does not count:
# it names a conference session or a story as often as a visit.
TOKEN = r"(?=\d*[a-z])(?=[a-z]*\d)(?:[0-9a-f]{24,}|[0-9a-z]{26,})"

_USELESS = rf"(?:(?:{_TRACKING}|{_SESSION})(?:=[^&;]*)?|(?:{_MAYBE_SESSION})={TOKEN})"
_is_useless = re.compile(_USELESS, re.IGNORECASE).fullmatch
_PATH_SESSION = re.compile(
    rf";(?:(?:{_SESSION})=[^;/]*|(?:{_MAYBE_SESSION}|{AMBIGUOUS_SESSION})={TOKEN}(?![^;/]))", re.IGNORECASE
)
# ASP.NET without cookies: /(S(24 characters))/page, with more such groups for other tickets.
_COOKIELESS = re.compile(r"/\((?:[A-Z]\([\w-]+\)){0,3}[SAF]\([\w-]{24,}\)(?:[A-Z]\([\w-]+\)){0,3}\)(?=/)")
_PARAMETER = re.compile(r"([&;]?)([^&;]*)")


def without_tracking(url: str) -> str:
    """A serialised URL without tracking and session parameters, or a "?" that nothing follows."""
    path, _, query = url.partition("?")
    if ";" in path:
        path = _PATH_SESSION.sub("", path)
    if "/(" in path:
        path = _COOKIELESS.sub("", path)
    if query and any(map(_is_useless, query.replace(";", "&").split("&"))):
        return without_parameters(f"{path}?{query}", _is_useless)
    return f"{path}?{query}" if query else path


def without_parameters(url: str, is_unwanted: Callable[[str], object]) -> str:
    """`is_unwanted` is given each `name=value` of the query."""
    path, _, query = url.partition("?")
    kept = [(mark, pair) for mark, pair in _PARAMETER.findall(query) if pair and not is_unwanted(pair)]
    return path + "".join((mark if place else "?") + pair for place, (mark, pair) in enumerate(kept))
