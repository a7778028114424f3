"""URL fingerprints and content digests."""

import re
import string
from collections.abc import Iterator, Sequence

from xxhash import xxh3_64_intdigest, xxh3_128_digest

_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")


def _plain_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    return character if character in _UNRESERVED else match[0].upper()


def fingerprint(url: str) -> int:
    """The signed 64-bit key of a normalised URL.

    Spellings that RFC 3986 6.2.2 calls equivalent (`%7e`, `%7E`, `~`) share a key; the URL that is sent keeps
    its own spelling. The key is signed because Redis packs only signed integers.
    """
    if "%" in url:
        url = _ESCAPE.sub(_plain_escape, url)
    return xxh3_64_intdigest(url.encode()) - (1 << 63)


def unsigned_fingerprints(urls: Sequence[str]) -> Iterator[int]:
    """The `fingerprint` of each URL plus 2**63, in a third of the time."""
    if not urls:
        return iter(())
    lines = "\n".join(urls)  # no normalised URL has a line break
    if "%" in lines:
        lines = _ESCAPE.sub(_plain_escape, lines)
    return map(xxh3_64_intdigest, lines.encode().split(b"\n"))


def digest_of(body: bytes) -> bytes:
    """The 16-byte XXH3 hash that tells whether a page changed."""
    return xxh3_128_digest(body)


def short_digest(digest: bytes) -> int:
    """Its first 8 bytes, as the catalogue keeps them."""
    return int.from_bytes(digest[:8], "little", signed=True)
