"""URL shapes: a path's template and the names of its parameters, such as `/shop/item/#?colour`.

`#` stands for a number, `*` for any name, and `**` for any depth. A shape's first segment is its section.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

#: The queue of a host's sitemaps and feeds. `frontier/lua/turns.lua` gives it more turns.
LISTINGS = "listings"
# The queue of the further pages of a host's unfiltered lists. It has no path, so it is a section of its own.
_WHOLE_LISTS = "?page"

_NAMED_FOLDERS = 2  # deeper ones are told apart only by being numbers or not
_MAX_FOLDERS = 4
_MAX_PARAMETERS = 3
_MAX_NAME_CHARS = 32

_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_TARGETS = re.compile(rb"//[^/]*(.*)").findall
_DIGITS = re.compile(r"\d+")
_NUMBERED = re.compile(r"([a-z_-]{0,12})\d{1,9}(?:\.\w+)?").fullmatch
_FIELD_NAME = re.compile(r"(?:^|[&;])([^&;=]*)=")
_SEPARATOR = re.compile(r"[/?&;]")
# A session id, a hash or a time stamp: many digits, or letters and digits that alternate.
_TOKEN = re.compile(r"\d{9}|[0-9a-f]{12}|\d[a-z]+\d+[a-z]|[a-z]\d+[a-z]+\d", re.IGNORECASE).search
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_PAGER = re.compile(
    r"[/?&;_-](?:(?:paged?|p|pg|start|offset|from|seite)[=/_-]?\d+|(?:cursor|after)=[^&;]*)", re.IGNORECASE
)
_PLAIN_PAGER = re.compile(r"[^?]*(?:\?(?:paged?|p|pg|start|offset|seite)=\d+|/page/\d+/?)", re.IGNORECASE)
_DATED = re.compile(
    r"[?&][\w\[\]%-]*?(?:year|month|week|day|date|jahr|monat)[\w\]%]*=[^&]*\d|[?&](?:y|yr|ym|ymd|cal)=-?\d"
    r"|(?<!\d)(?:19|20)\d\d(?:[-/_.](?:[01]?\d(?!\d)|w\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"|[01]\d[0-3]\d(?!\d))|(?:calendar|kalender|diary|agenda|/cal/|/year/)(?!.*page)\D*\d",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<!\d)(?:199|20\d)\d(?=(?:\d\d){0,2}(?!\d))")


def shape_of(url: str) -> str:
    """Without the host. It depends on nothing but the URL, so workers and replays agree on it."""
    path, _, query = url[url.index("/", 8) :].partition("?")
    folder, _, name = path.rstrip("/").rpartition("/")
    if not query:
        return f"{_folder_template(folder)}/{_placeholder(name)}"
    names = sorted({_name_template(each) for each in _FIELD_NAME.findall(query)})
    fields = "&".join(names) if 0 < len(names) <= _MAX_PARAMETERS else "*"
    return f"{_folder_template(f'{folder}/{name}')}?{fields}"


def queue_of(url: str) -> str:
    """A page's queue: that of its shape, but the pages of a list never wait behind its filters.

    If they did, the filters would be first to name the list's entries, and so would yield and never end.
    """
    return _queue_of_target(url[url.index("/", 8) :].encode().translate(_DIGITS_AS_ZERO))


def queues_of(urls: Sequence[str]) -> Iterator[str]:
    """`queue_of` for many URLs, in a quarter of the time."""
    return map(_queue_of_target, _TARGETS("\n".join(urls).encode().translate(_DIGITS_AS_ZERO)))


def section_of(shape: str) -> str:
    """The name for all shapes that share this one's first segment."""
    return f"/{shape.partition('?')[0].split('/', 2)[1]}/**"


def parts_of(url: str) -> list[str]:
    """The path's segments and the query's fields. A random one names nothing, unless it ends the path."""
    target = url[url.index("/", 8) :].rstrip("/")
    parts = _SEPARATOR.split(target)
    name = [parts.pop()] if "?" not in target and ";" not in target else []
    return [part for part in parts if part and not _is_token(part)] + name


def turns_page(url: str, link: str) -> bool:
    """Whether a link leads to another page of the same list."""
    unpaged, pagers = _PAGER.subn("/", link[link.index("/", 8) :])
    own = _PAGER.sub("/", url[url.index("/", 8) :])
    return pagers > 0 and {"", *_SEPARATOR.split(unpaged)} == {"", *_SEPARATOR.split(own)}


def is_page_of_whole_list(url: str) -> bool:
    """Whether a URL has a page number and no other parameter, such as a filter."""
    return _PLAIN_PAGER.fullmatch(url) is not None


def is_dated(url: str) -> bool:
    return _DATED.search(url, url.index("/", 8)) is not None


def is_past(url: str, this_year: int) -> bool:
    """Whether a dated URL names a year from 1990 to this one."""
    return any(int(year) <= this_year for year in _YEAR.findall(url, url.index("/", 8)))


@lru_cache(maxsize=1024)
def _queue_of_target(target: bytes) -> str:
    """No pattern tells one digit from another, so the URLs of a series are all one to this cache."""
    url = f"http://_{target.decode()}"
    may_be_paged = "?" in url or "/page/" in url
    return _WHOLE_LISTS if may_be_paged and is_page_of_whole_list(url) else shape_of(url)


@lru_cache(maxsize=4096)
def _folder_template(folder: str) -> str:
    names = folder.split("/", _MAX_FOLDERS + 1)[1:]
    template = [*map(_name_template, names[:_NAMED_FOLDERS]), *map(_placeholder, names[_NAMED_FOLDERS:])]
    if len(template) > _MAX_FOLDERS:
        template[_NAMED_FOLDERS:] = ["**"]
    return "/".join(["", *template])


def _name_template(name: str) -> str:
    return "*" if len(name) > _MAX_NAME_CHARS or _is_token(name) else _DIGITS.sub("#", name)


def _placeholder(name: str) -> str:
    return f"{found[1]}#" if (found := _NUMBERED(name)) else "*"


def _is_token(part: str) -> bool:
    return _TOKEN(_ESCAPE.sub("-", part) if "%" in part else part) is not None
