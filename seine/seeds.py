"""Seeds as people type them, and seed lists as people save them."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from crawler.scope import MAX_URL_CHARS
from parser import host_of, hostname_of, normalize
from seine.errors import BadInput
from seine.terminal import say

MAX_LIST_BYTES = 256 << 20  # unpacked; some millions of seeds

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://|(?:mailto|javascript|data|tel|file|https?):", re.IGNORECASE)
_HOSTNAME = re.compile(r"[a-z0-9_.:-]+")
_BARE_HOST = re.compile(
    r"(?:localhost|[^\s/@.:,;]+(?:\.[^\s/@.:,;]+)+\.?|\[[\da-f:]+\]|[\w-]+(?=:\d))(?::\d+)?(?:[/?#]|$)", re.I
)
_USERINFO = re.compile(r"(?<=://)[^/?#]*@")
_COLUMN = re.compile(
    r"(?:(?:seed|start|page|site|web)[ _-]?)?(?:ur[li]|link|address|site|seed|domain|host|page)s?", re.I
)
_BEFORE_ANOTHER = re.compile(r"[,;]?\s+(?=https?://)|(?<=[\w/])[,;](?=https?://)", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_SEPARATORS = ",;\t|"


class Seed(NamedTuple):
    url: str
    guessed: bool  # typed without a scheme: https is tried, and then http


def parse_seed(text: str) -> Seed:
    text = text.strip().strip("\"'<>“”").strip()
    has_scheme = _SCHEME.match(text)
    if _USERINFO.search(text):
        raise BadInput("a seed cannot hold a password: give it under [sites] in seine.toml (docs/sites.md)")
    url = (
        normalize(text if has_scheme else f"https://{text}") if has_scheme or _BARE_HOST.match(text) else None
    )
    if url is None or not _HOSTNAME.fullmatch(hostname_of(host_of(url))) or "\ufffd" in text:
        raise BadInput(f"{text[:200]!r} is not an http or https URL")
    if len(url) > MAX_URL_CHARS:
        raise BadInput(f"a seed may have {MAX_URL_CHARS:,} characters, and one has {len(url):,}")
    if not has_scheme and _is_plain_http(host_of(url)):
        return parse_seed(f"http://{text}")
    return Seed(url, not has_scheme)


def _is_plain_http(host: str) -> bool:
    """Like browsers, do not try HTTPS on an address, on localhost or on an unusual port."""
    hostname = hostname_of(host)
    try:
        return bool(ip_address(hostname))
    except ValueError:
        return hostname == "localhost" or (host != hostname and not host.endswith("443"))


def read_seed_list(path: Path) -> list[Seed]:
    """A URL a line, with `#` comments, or a table with a column of them. A title or header is passed over."""
    lines = _read_lines(path)
    seeds: list[Seed] = []
    for number, text in _cells(lines, is_table=bool({".csv", ".tsv"} & {s.lower() for s in path.suffixes})):
        try:
            seeds.append(parse_seed(text))
        except BadInput as error:
            if seeds or "//" in text:
                raise BadInput(f"{path}, line {number}: {error}") from None
            say(f"{path}, line {number}: taking {text[:60]!r} for a title, as it is no URL")
    return seeds


def _read_lines(path: Path) -> list[str]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            data = file.read(MAX_LIST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(
            f"cannot read the seed list {path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    if len(data) > MAX_LIST_BYTES:
        raise BadInput(f"{path} is over {MAX_LIST_BYTES >> 20} MB: split it, and `seine add` the parts")
    if b"\0" in data:
        raise BadInput(f"{path} is not UTF-8 text: save it as text or CSV in UTF-8")
    return re.split(r"\r\n?|\n", data.decode("utf-8-sig", "replace"))


def _cells(lines: list[str], is_table: bool) -> Iterator[tuple[int, str]]:
    """(line number, text) of whatever should be a seed."""
    layout = _find_header(lines) or (_guess_columns(lines) if is_table else None)
    if layout is None:
        for number, line in enumerate(lines, 1):
            for text in _BEFORE_ANOTHER.split(_COMMENT.sub("", line).strip().rstrip(",;")):
                if text.strip():
                    yield number, text
        return
    first, separator, column = layout
    rows = csv.reader((line + "\n" for line in lines[first:]), delimiter=separator, skipinitialspace=True)
    try:
        for row in rows:
            text = "".join(row[column : column + 1]).strip()
            if text and not row[0].lstrip().startswith("#") and not _COLUMN.fullmatch(text):
                yield first + rows.line_num, text
    except csv.Error as error:
        raise BadInput(f"the seed list is not valid CSV at line {first + rows.line_num}: {error}") from None


def _split(line: str, separator: str) -> list[str]:
    return [
        cell.strip()
        for cell in next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    ]


def _find_header(lines: list[str]) -> tuple[int, str, int] | None:
    """(first row of data, separator, column) if a header names a column such as "URL"."""
    for number, line in enumerate(lines[:20]):
        if "://" in line:
            break
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            named = [column for column, cell in enumerate(_split(line, separator)) if _COLUMN.fullmatch(cell)]
            if named:
                return _guess_columns(lines, number + 1, separator, named) or _guess_columns(
                    lines, number + 1
                )
    return None


def _guess_columns(
    lines: list[str], first: int = 0, separators: str = _SEPARATORS, among: Collection[int] | None = None
) -> tuple[int, str, int] | None:
    """The column that looks most like URLs. Among equals, more cells a row and then the leftmost."""
    votes: Counter[tuple[str, int]] = Counter()
    for separator in separators:
        for line in lines[first : first + 200]:
            cells = _split(line, separator)
            for column, cell in enumerate(cells):
                if (among is None or column in among) and (likeness := _likeness(cell)):
                    votes[separator, column] += likeness + min(len(cells), 20)
    return next(((first, *key) for key, _ in votes.most_common(1)), None)


def _likeness(cell: str) -> int:
    if _SCHEME.match(cell):
        return 100
    return 50 if _BARE_HOST.match(cell) and any(map(str.isalpha, cell)) else 0
