"""A page's title and first heading, cut from its bytes, and the ways in which they say "not found"."""

import re

_TITLE_WITHIN_BYTES = 20_000
_HEADING_WITHIN_BYTES = 100_000
_MAX_BYTES = 160

# Stems, in UTF-8. They only ever lead to a comparison with the site's own notice, so they may be loose.
_NOT_FOUND = re.compile(
    (
        r"404(?<!\w404)\b|not found|t (?:find|be found|exist)|no (?:longer|such)|nothing (?:here|found)"
        r"|oops|missing page|nicht (?:gefunden|finden|vorhanden)|existiert nicht|gibt es nicht|introuvable"
        r"|no(?:n|t)? (?:trouv|trova|encontr|se (?:ha )?encontr|exist)|existe pas|não (?:foi )?encontr"
        r"|niet gevonden|bestaat niet|hittades inte|inte hitta|ikke f[ua]n|ei löy|nie (?:znalez|istnieje)"
        r"|nenalezen|nem találhat|negăsit|bulunamad|tidak ditemukan|không tìm thấy|е найден|е существует"
        r"|е знайден|εν βρέθηκε|לא נמצא|غير موجود|یافت نشد|नहीं मिला|ไม่พบ"
        r"|見つかりま|找不到|未找到|不存在|찾을 수 없"
    ).encode()
).search


def says_not_found(text: bytes) -> bool:
    return _NOT_FOUND(text.lower()) is not None


def headline_of(body: bytes, title_is_enough: bool = False) -> tuple[bytes, bytes]:
    """The title, and the first `h1` or else whatever follows the title."""
    title, end = b"", 0
    if (start := body.find(b"<title", 0, _TITLE_WITHIN_BYTES)) >= 0:
        title = body[start : start + _MAX_BYTES].partition(b"</")[0]
        if title_is_enough:
            return title, b""
        end = start + len(title)
    if (start := body.find(b"<h1", end, _HEADING_WITHIN_BYTES)) < 0:
        start = end
    return title, body[start : start + _MAX_BYTES].partition(b"</h1")[0]
