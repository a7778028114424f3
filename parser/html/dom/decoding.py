"""Character encoding detection, as in a browser, and parsing to a tree."""

import re

import turbohtml
from turbohtml import Document
from turbohtml.detect import detect

from parser.sniffing import is_xml, media_type

_XML_ENCODING = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
# In XHTML any element may close itself; to the HTML parser it would swallow what follows. That parser
# ignores the end tag of a void element, but for </br>. It takes a CDATA section for a comment.
_SELF_CLOSED = re.compile(rb"<(?=[^<>]++(?<=/)>)(?!br[\s/])([a-z][\w:-]*+)(\s[^<>]*)?/>")
_CDATA = re.compile(rb"<!\[CDATA\[(.*?)(\]\]>|\Z)", re.DOTALL)  # \Z, so that an unclosed one is scanned once


def decode_text(body: bytes, content_type: str) -> str:
    """Plain text as a browser decodes it: by its BOM, else its charset, else detection."""
    label = media_type(content_type)[1]
    detected = detect(body.replace(b"<meta", b""))  # in text, that tag declares nothing
    if label and not detected.bom:
        try:
            return body.decode(f"whatwg-{label}")
        except LookupError:
            pass  # the standard ignores an unknown label
    is_utf8 = detected.confidence < 1 and _is_mostly_utf8(body)
    return body.decode("whatwg-utf-8" if is_utf8 else detected.codec or "utf-8").removeprefix("\ufeff")


def reads_as_utf8(body: bytes) -> bool:
    detected = detect(body)
    return detected.encoding == "UTF-8" or (detected.confidence < 1 and _is_mostly_utf8(body))


def _is_mostly_utf8(body: bytes) -> bool:
    """One stray byte rules UTF-8 out for the detector. Legacy text forms valid sequences only by chance."""
    if body.isascii():
        return False
    valid = body.decode(errors="ignore")
    sequences = len(valid) - len(valid.encode("ascii", "ignore"))
    stray_bytes = len(body) - len(valid.encode())
    return sequences >= max(1, stray_bytes)


def parse(body: bytes, content_type: str) -> Document:
    essence, label = media_type(content_type)
    if is_xml(essence):
        body = _SELF_CLOSED.sub(rb"<\1\2></\1>", _CDATA.sub(_escaped, body))
    declared = None if label else _XML_ENCODING.match(body)
    if declared and (is_xml(essence) or body.find(b"charset", 0, 1024) < 0) and b"16" not in declared[1]:
        label = declared[1].decode()
    try:
        return _parse_as(body, label)
    except LookupError:  # the standard ignores an unknown label
        return _parse_as(body, None)


def _escaped(cdata: re.Match[bytes]) -> bytes:
    return cdata[1].replace(b"&", b"&amp;").replace(b"<", b"&lt;") if cdata[2] else cdata[0]


def _parse_as(body: bytes, label: str | None) -> Document:
    document = turbohtml.parse(
        body, encoding=label, detect_encoding=True, positions=False, allow_declarative_shadow_roots=False
    )
    is_guess = document.encoding_confidence == "tentative" and document.encoding != "UTF-8"
    return _parse_as(body, "utf-8") if is_guess and _is_mostly_utf8(body) else document
