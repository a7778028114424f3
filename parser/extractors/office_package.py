"""The ZIP package of an office file: its unpacked size, and its Dublin Core properties."""

import io
import re
import zipfile
import zlib
from contextlib import suppress

from lxml import etree

from parser.errors import ParseError
from parser.extractors.properties import Properties, authored

_PROPERTY_PARTS = ("docProps/core.xml", "meta.xml")  # of OOXML and OpenDocument; an EPUB's ends in .opf
_MAX_PROPERTY_BYTES = 4 << 20  # an EPUB's also lists its files
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)
_IS_ENCRYPTED = 1  # among an entry's flags
_ENCRYPTION = "META-INF/encryption.xml"
_CHAPTER = re.compile(rb"""URI=["'][^"'<]*\.(?:x?html?|xml)["']""", re.IGNORECASE)
ENCRYPTED = "the document is encrypted"


def checked_properties(body: bytes, max_unpacked_mb: int) -> Properties:
    """Refuses a package that is too large or locked. Whether one is damaged is for its reader to say."""
    with suppress(*_ZIP_ERRORS, etree.XMLSyntaxError), zipfile.ZipFile(io.BytesIO(body)) as package:
        entries = package.infolist()
        if sum(entry.file_size for entry in entries) > max_unpacked_mb * 10**6:
            raise ParseError(f"the document unpacks to more than {max_unpacked_mb:,} MB")
        if any(entry.flag_bits & _IS_ENCRYPTED for entry in entries) or _has_drm(package):
            raise ParseError(ENCRYPTED)
        for name in package.namelist():
            if name in _PROPERTY_PARTS or name.endswith(".opf"):
                return _properties_in(_start_of(package, name))
    return Properties()


def _start_of(package: zipfile.ZipFile, name: str) -> bytes:
    with package.open(name) as part:
        return part.read(_MAX_PROPERTY_BYTES)


def _has_drm(package: zipfile.ZipFile) -> bool:
    """An EPUB's chapters would be read as noise. Free books list only their fonts as encrypted."""
    return _ENCRYPTION in package.namelist() and bool(_CHAPTER.search(_start_of(package, _ENCRYPTION)))


def _properties_in(xml: bytes) -> Properties:
    root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))

    def first(*names: str) -> str:
        return next(filter(None, (root.findtext(f".//{{*}}{name}") for name in names)), "")

    title, description = authored(first("title")), authored(first("description")) or first("subject")
    return Properties(title, description, first("language"), first("created", "creation-date", "date"))
