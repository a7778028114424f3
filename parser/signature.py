"""Text signatures: a hash that the copies of one notice share, whatever each echoes of its request."""

import re
from hashlib import blake2b
from urllib.parse import unquote_plus

_WORD = re.compile(r"\w+")
_HAS_DIGIT = re.compile(r"\d").search
# An address as a page repeats it: a whole URL, or a path from its first slash.
_ADDRESS = re.compile(r"(?:https?:/|(?<![\w/]))/\S*")


def text_signature(text: str, url: str) -> bytes:
    """Eight bytes for a page's words, without echoes of its URL and without times, counts and request ids."""
    echoed = unquote_plus(url.rstrip("/").rpartition("/")[2]).casefold()
    plain = _ADDRESS.sub(" ", text.casefold())
    if echoed:
        plain = re.sub(rf"(?<!\w){re.escape(echoed)}(?!\w)", " ", plain)
    words = [word for word in _WORD.findall(plain) if not _HAS_DIGIT(word)]
    return blake2b(" ".join(words).encode(errors="replace"), digest_size=8).digest()
