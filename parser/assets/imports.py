"""The files that an asset needs in turn: those of a style sheet, a module, an import map or a manifest."""

import json
import re
from typing import Any

from parser.assets.css import css_hrefs, decode_css
from parser.sniffing import media_type
from parser.urls.normalize import resolve

_MAX_MANIFEST_BYTES = 1_000_000
# `import "x"`, `import("x")`, and `from "x"` after an import or export. A bare name needs an import map.
_IMPORT = re.compile(
    r"""(?:import(?<![\w$.]import)\s*\(?|from(?<![\w$.]from))\s*(["'])((?:\.{0,2}/|https?://)[^"'\s\\]{1,2000})\1"""
    r"(?!\s*\+)"
)
_COMMENT_LINE = re.compile(r"^[ \t]*(?://|/?\*(?!.*\*/.)).*", re.MULTILINE)


def is_css(content_type: str) -> bool:
    return media_type(content_type)[0] == "text/css"


def imports_of(body: bytes, content_type: str, url: str) -> list[str]:
    """Normalised and distinct."""
    essence = media_type(content_type)[0]
    hrefs: list[str] = []
    if is_css(content_type):
        hrefs += css_hrefs(decode_css(body, content_type))
    elif essence.endswith(("javascript", "ecmascript")):
        hrefs = module_hrefs(body.decode(errors="replace"))
    elif "manifest" in essence + url and len(body) <= _MAX_MANIFEST_BYTES:
        icons = _member(body, "icons", list)
        hrefs = [icon["src"] for icon in icons if isinstance(icon, dict) and isinstance(icon.get("src"), str)]
    return list(dict.fromkeys(filter(None, (resolve(url, href.partition("#")[0]) for href in hrefs))))


def module_hrefs(script: str) -> list[str]:
    """Found by a pattern, not by a parser, so a string that quotes an import counts too."""
    if not _IMPORT.search(script):
        return []
    return [found[2] for found in _IMPORT.finditer(_COMMENT_LINE.sub("", script))]


def import_map_hrefs(text: str) -> list[str]:
    """An entry that ends in a slash maps a prefix, and is no file."""
    hrefs = _member(text, "imports", dict).values()
    return [href for href in hrefs if isinstance(href, str) and not href.endswith("/")]


def _member(text: str | bytes, name: str, kind: type) -> Any:
    """A member of a JSON object, or an empty one if it is missing or of another kind."""
    try:
        value = json.loads(text)[name]
    except (ValueError, TypeError, KeyError, RecursionError):
        return kind()
    return value if isinstance(value, kind) else kind()
