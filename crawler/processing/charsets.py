"""Charset corrections: a page whose bytes stay the same while its Content-Type changes its text."""

from codecs import utf_8_decode

from checkpoint import digest_of
from crawler.http.response import Response
from crawler.task import PreviousVisit
from parser import TEXT_ONLY, ParseError, extract

_UTF_8 = ("utf-8", "utf8")
_SAMPLED_BYTES = 8192  # of a page that claims UTF-8, as nearly all do


def digest_after(previous: PreviousVisit | None, url: str, response: Response) -> bytes:
    """The body's digest. Bytes that are stored again to be read anew get another, as a change must."""
    body, content_type = response.body, response.content_type
    digest = digest_of(body)
    if previous is None or not previous.content_type:
        return digest
    if previous.digest not in (digest, _digest_as(body, previous.content_type)):
        return digest
    if content_type == previous.content_type or _text(body, content_type, url) == _text(
        body, previous.content_type, url
    ):
        return previous.digest
    return _digest_as(body, content_type)


def is_misdeclared(response: Response) -> bool:
    """Whether the header's charset is at odds with the bytes. A 304 would hide its correction."""
    charset = response.content_type.lower().partition("charset=")[2].strip("\"' ")
    says_utf8 = charset.startswith(_UTF_8)
    sample = response.body[:_SAMPLED_BYTES] if says_utf8 else response.body
    if not charset or sample.isascii():
        return False
    try:
        utf_8_decode(sample, "strict", False)  # not final, as the sample may end within a character
    except UnicodeDecodeError:
        return says_utf8
    return not says_utf8


def _digest_as(body: bytes, content_type: str) -> bytes:
    return digest_of(content_type.encode(errors="replace") + body)


def _text(body: bytes, content_type: str, url: str) -> tuple[str, str] | None:
    try:
        content = extract(body, content_type, url, TEXT_ONLY)
    except ParseError:
        return None
    return content.title, content.text
