"""Content-Encoding decoders with an output cap. HTTP clients' own take a cut gzip stream for a whole one."""

import re
from contextlib import suppress
from typing import Any

import brotli
import zstandard
from zlib_ng import zlib_ng as zlib  # twice as fast as the standard library's

ACCEPT_ENCODING = "gzip, deflate, br, zstd"

_MAX_STREAMS = 100_000  # one for each kilobyte of the largest page, and under a second's work
_STEP_BYTES = 4096  # a decoder copies all that it was given beyond its stream's end
_ZSTD_MAX_RATIO = 32_768  # RFC 8878 3.1.1.2: a block of 4 bytes can stand for 128 KB
_GZIP_HEADER = re.compile(rb"\x1f\x8b\x08(.).{6}", re.DOTALL)  # RFC 1952 2.3, as are its flags
_FHCRC, _FEXTRA, _FNAME, _FCOMMENT = 2, 4, 8, 16
_TRAILER_BYTES = {"gzip": 8, "deflate": 4, "zstd": 0}
_LIBRARY_ERRORS: tuple[Any, ...] = (zlib.error, zstandard.ZstdError, brotli.error)


class DecodingError(Exception):
    """The body is cut short, or is not in the coding that its header names."""


def _deflate_start(data: bytes, at: int, coding: str) -> int:
    """Where the raw stream begins, after the header at `at`.

    zlib would read the header itself, but then insist on the trailer, which some servers omit or get wrong.
    Browsers go by the stream's own end.
    """
    if coding == "deflate":  # RFC 9110 8.4.1.2: some servers leave out the zlib wrapper
        return at + 2 * (data[at] & 0x0F == 8)
    if not (header := _GZIP_HEADER.match(data, at)):
        raise DecodingError("the body is not valid gzip")
    flags, at = header[1][0], header.end()
    if flags & _FEXTRA:
        at += 2 + int.from_bytes(data[at : at + 2], "little")
    for text in (_FNAME, _FCOMMENT):
        if flags & text:
            at = data.find(b"\0", at) + 1 or len(data)
    return at + 2 * bool(flags & _FHCRC)


def _inflate(data: bytes, coding: str, limit: int) -> bytes:
    """A gzip or zstd body may be several streams, one after another. What else trails it is ignored."""
    parts: list[bytes] = []
    at, step = 0, len(data)
    decoder: Any
    for _ in range(_MAX_STREAMS):
        if coding == "zstd":
            decoder = zstandard.ZstdDecompressor().decompressobj()
        else:
            decoder, at = zlib.decompressobj(-zlib.MAX_WBITS), _deflate_start(data, at, coding)
        while limit and not decoder.eof:
            if coding == "zstd":  # its decoder takes no cap on output, so the input is rationed
                step = min(step, max(64, limit // _ZSTD_MAX_RATIO))
            if not (piece := data[at : at + step]):
                raise DecodingError(f"the {coding} body is cut short")
            parts.append(
                decoder.decompress(piece)[:limit] if coding == "zstd" else decoder.decompress(piece, limit)
            )
            limit -= len(parts[-1])
            at += len(piece)
        at += _TRAILER_BYTES[coding] - len(decoder.unused_data)
        if not limit or not data.startswith(data[:2], at):
            return b"".join(parts)
        step = _STEP_BYTES
    raise DecodingError(f"the {coding} body has over {_MAX_STREAMS:,} parts")


def _unzstd(data: bytes, limit: int) -> bytes:
    """One frame that declares its size is decoded in one call, which is faster than a stream."""
    with suppress(zstandard.ZstdError):
        if 0 < zstandard.frame_content_size(data) <= limit:
            return zstandard.ZstdDecompressor().decompress(data, allow_extra_data=False)
    return _inflate(data, "zstd", limit)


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
            elif coding == "zstd":
                body = _unzstd(body, max_bytes + 1)
            elif coding in ("gzip", "deflate"):
                body = _inflate(body, coding, max_bytes + 1)
        except _LIBRARY_ERRORS as error:
            raise DecodingError(f"the body is not valid {coding}") from error
    return body
