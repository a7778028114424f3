"""Action links: URLs whose GET changes something, such as logging out or filling a cart.

A path is judged only where we are logged in. Elsewhere it does no harm, and may be a manual's page.
"""

import re

from parser import origin_of

_SEP = "[-_]?"
# Not "sign-off", which on an intranet is an approval.
_LOG_OUT = rf"(?:user{_SEP}|do{_SEP})?(?:(?:log|sign){_SEP}out|log{_SEP}off|signoff)"
_ID = r"(?:\d+|[0-9a-f-]{8,})"
_CHANGE = "delete|remove|destroy|trash|unsubscribe|unwatch|revoke|deactivate"
_BASKET = "(?:cart|basket|wishlist|compare)"
_SHOP = rf"(?:add{_SEP}to|remove{_SEP}from|empty|clear){_SEP}{_BASKET}|remove{_SEP}item"
# Frameworks put these into a link only to guard a change against cross-site requests.
_CSRF_TOKEN = rf"_wpnonce|_?csrf(?:{_SEP}token)?|authenticity_token|sesskey"

_BY_PARAMETER = re.compile(
    rf"[?&;](?:(?:{_SHOP}|{_CSRF_TOKEN})="
    rf"|(?:action|do|op|cmd|task|mode)=(?:{_LOG_OUT}|{_CHANGE}|{_SHOP})(?![^&;]))",
    re.IGNORECASE,
)
_WITH_LOGIN = re.compile(
    rf"(?:[/:.=?&]|%3A)({_LOG_OUT}(?:{_SEP}user)?(?:\.\w+)?)(?![^/?&;=!])"
    # A verb needs an object: /posts/7/delete, /delete/7 or /delete.php?id=7, and not /v2/delete/.
    rf"|(?:/{_ID}|[-_]\d+)/({_CHANGE})/?(?![^?])"
    rf"|/({_CHANGE})(?:/{_ID}(?![^/?.])|(?:\.\w+)?/?\?[^=]*id=)",
    re.IGNORECASE,
)


def action_in(url: str, has_login: bool) -> str:
    """The part of a URL that marks it as an action, or ""."""
    if "?" in url and (found := _BY_PARAMETER.search(url, url.index("?"))):
        return found[0][1:]
    if has_login and (found := _WITH_LOGIN.search(url, len(origin_of(url)))):
        return found[1] or found[2] or found[3]
    return ""
