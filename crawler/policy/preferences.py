"""Preference detection: cookies and URLs that choose a language, a currency or a look for later pages."""

import re

_CHOICE = "lang|language|locale|lng|currency|theme|skin"
_NAME = re.compile(
    rf"(?:{_CHOICE}|culture|i18n|country|region|mobile|layout|(?<![a-z])(?:hl|view|sort|order|prefs?))(?![a-z])",
    re.IGNORECASE,
)
_SESSION_NAME = re.compile(r"sess|sid|token|auth|[cx]srf", re.IGNORECASE)
_LANGUAGE_TAG = re.compile(r"(?!ok|on|no$)[a-z]{2}(?:[-_][A-Za-z]{2,4})?")
_SWITCH_PATH = re.compile(
    rf"/(?:(?:set|switch|change)[-_]?(?:{_CHOICE})(?:\.\w+)?(?![^/?])|(?:{_CHOICE})/[a-z]{{2,3}}(?:[-_]\w\w)?/?(?![^?]))",
    re.IGNORECASE,
)
_SWITCH_PARAMETER = re.compile(rf"[?&]_?(?:set_?)?(?:{_CHOICE}|hl)=", re.IGNORECASE)


def is_preference(name: str, value: str) -> bool:
    return bool(_NAME.search(name) or _LANGUAGE_TAG.fullmatch(value)) and not _SESSION_NAME.search(name)


def has_switch_path(url: str) -> bool:
    """As `/lang/de` or `/set-currency` have. The server may keep the choice with the session's cookie."""
    return _SWITCH_PATH.search(url) is not None


def has_switch_parameter(url: str) -> bool:
    return "?" in url and _SWITCH_PARAMETER.search(url) is not None
