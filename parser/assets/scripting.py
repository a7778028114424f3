"""The ways in which markup runs a script, in HTML and SVG alike."""

import re

#: In lower case. `base` and `meta http-equiv` run none, but lead the reader elsewhere.
SCRIPTING_ELEMENTS = frozenset({"script", "handler", "listener", "applet", "base"})
#: These show a document, which may have scripts of its own. Each has its address in this attribute.
EMBEDDING_ELEMENTS = {"iframe": "src", "frame": "src", "embed": "src", "object": "data"}

_IGNORED_IN_URLS = re.compile(r"[\x00-\x20]+")
_TEXT_ATTRIBUTES = frozenset({"title", "alt", "aria-label", "placeholder", "label", "id", "class"})
_TAKE_DATA_URLS = frozenset({"img", "image", "feimage", "source", "input", "link", "video", "audio", "track"})


def is_scripting(tag: str, name: str, value: str) -> bool:
    """Whether an attribute can run a script. Both names are in lower case, and without a namespace."""
    if name.startswith("on") or name in ("srcdoc", "http-equiv", "ping"):
        return True
    if name == "attributename":  # an SVG animation can set any attribute
        return value.strip().lower().endswith("href") or value.strip().lower().startswith("on")
    if ":" not in value or name in _TEXT_ATTRIBUTES:
        return False
    url = _IGNORED_IN_URLS.sub("", value)[:12].lower()
    return url.startswith(("javascript:", "vbscript:")) or (url[:5] == "data:" and tag not in _TAKE_DATA_URLS)
