"""Content codings, undone under a cap. HTTP clients' own decoders take a cut gzip stream for a whole one."""

import sys
from typing import Any

import brotli
from zlib_ng import zlib_ng as zlib  # twice as fast as the standard library's

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPT_ENCODING = "gzip, deflate, br, zstd"

_LIBRARY_ERRORS: tuple[Any, ...] = (zlib.error, zstd.ZstdError, brotli.error)


class DecodingError(Exception):
    """The body is cut short, or is not in the coding that its header names."""


def _inflate(data: bytes, coding: str, limit: int) -> bytes:
    """A gzip or zstd body may be several streams, one after another. What else trails it is ignored."""
    magic = data[:2]
    output = bytearray()
    while True:
        decoder: Any
        if coding == "zstd":
            decoder = zstd.ZstdDecompressor()
        elif coding == "deflate":  # RFC 9110 8.4.1.2: some servers leave out the zlib wrapper
            decoder = zlib.decompressobj(zlib.MAX_WBITS if data[0] & 0x0F == 8 else -zlib.MAX_WBITS)
        else:
            decoder = zlib.decompressobj(16 + zlib.MAX_WBITS)
        part: bytes = decoder.decompress(data, limit - len(output))
        if not decoder.eof and len(output) + len(part) < limit:
            raise DecodingError(f"the {coding} body is cut short")
        data = decoder.unused_data
        if not data.startswith(magic) or len(output) + len(part) >= limit:
            return bytes(output) + part
        output += part


def _unbrotli(data: bytes, limit: int) -> bytes:
    decoder = brotli.Decompressor()
    output: bytes = decoder.process(data, output_buffer_limit=limit)
    if len(output) < limit and not decoder.is_finished():
        raise DecodingError("the br body is cut short")
    return output


def decode(body: bytes, content_encoding: str, max_bytes: int = 1 << 40) -> bytes:
    """The decoded body; longer than `max_bytes` only to show that it is too large.

    As in browsers, a name that is no coding, such as "utf-8", changes nothing.
    """
    for name in reversed(content_encoding.lower().split(",")):
        coding = name.strip().removeprefix("x-")
        try:
            if not 0 < len(body) <= max_bytes:
                break
            if coding == "br":
                body = _unbrotli(body, max_bytes + 1)
            elif coding in ("gzip", "deflate", "zstd"):
                body = _inflate(body, coding, max_bytes + 1)
        except _LIBRARY_ERRORS as error:
            raise DecodingError(f"the body is not valid {coding}") from error
    return body
