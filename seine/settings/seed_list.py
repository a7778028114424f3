"""Seed list parsing: a URL a line, or a spreadsheet's table."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from seine.errors import BadInput
from seine.settings.seeds import BARE_HOST, SCHEME, Seed, parse_seed
from seine.terminal import log

# The public rankings of sites have a million rows, and up to 80 MB. A seed takes 300 bytes of memory.
MAX_LIST_BYTES = 256 << 20  # unpacked
MAX_LIST_LINES = 5_000_000
MAX_LINE_CHARS = 10_000_000  # room for 200,000 URLs in a row; cut into words, a line takes 20 times its size

_MAX_TITLE_LINES = 20
_COLUMN = re.compile(
    r"(?:(?:seed|start|page|site|web)[ _-]?)?(?:ur[li]|link|address|site|seed|domain|host|page)s?", re.I
)
_BEFORE_ANOTHER = re.compile(r"(?:[,;]? |(?<=[\w/])[,;])(?=https?://)", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,7}[.)]) ")
_SEPARATORS = ",;\t|"

TableLayout = tuple[int, str, int]  # a table's first row of data, its separator, and the column of the seeds


def read_seed_list(path: Path) -> list[Seed]:
    """A URL a line, with `#` comments, or a table with a column of them. A title or header is passed over."""
    lines = _read_lines(path)
    is_table = bool({".csv", ".tsv"} & {suffix.lower() for suffix in path.suffixes})
    layout = _find_header(lines) or (_guess_columns(lines) if is_table else None)
    seeds: list[Seed] = []
    titles: list[tuple[int, str, BadInput]] = []
    for number, text in _in_column(lines, *layout) if layout else _on_lines(lines):
        try:
            seeds.append(parse_seed(text) if layout else _alone_on_its_line(text))
        except BadInput as error:
            problem = BadInput(f"{path}, line {number}: {error}")
            if seeds or "//" in text:
                raise problem from None
            titles.append((number, text, problem))
            if len(titles) > _MAX_TITLE_LINES:
                break
    is_only_a_header = len(titles) == 1 and is_table and not layout
    if titles and not seeds and not is_only_a_header:
        raise titles[0][2]
    for number, text, _ in titles:
        log.warning(f"{path}, line {number}: taking {text[:60]!r} for a title, as it is no URL")
    return seeds


def _read_lines(path: Path) -> list[str]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            data = file.read(MAX_LIST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise BadInput(f"cannot read the seed list {path}: {reason}") from None
    if len(data) > MAX_LIST_BYTES or max(map(data.count, (b"\n", b"\r", b"://"))) > MAX_LIST_LINES:
        raise BadInput(
            f"{path} is over {MAX_LIST_BYTES >> 20} MB or {MAX_LIST_LINES:,} lines or URLs: "
            "split it, and `seine add` the parts"
        )
    lines = data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if max(map(len, lines)) > MAX_LINE_CHARS:
        raise BadInput(f"{path} has a line of over {MAX_LINE_CHARS:,} characters: write one URL a line")
    return lines


def _on_lines(lines: list[str]) -> Iterator[tuple[int, str]]:
    """(line number, text) of whatever should be a seed."""
    for number, line in enumerate(lines, 1):
        # These patterns are tried at every character, so a plain line is spared them.
        words = (_COMMENT.sub("", line) if "#" in line else line).split()
        items = _BULLET.sub("", " ".join(words)).rstrip(",; ")
        texts = _BEFORE_ANOTHER.split(items) if len(words) > 1 or "," in items or ";" in items else [items]
        yield from ((number, text) for text in texts if text)


def _alone_on_its_line(text: str) -> Seed:
    """Words after a URL may be the rest of its path, or a note about it."""
    seed = parse_seed(text)
    if " " in text.strip("\"' "):
        raise BadInput(
            f"{text[:200]!r} is more than a URL: put # before a note, write a space as %20, "
            "or name a table's file .csv"
        )
    return seed


def _in_column(lines: list[str], first: int, separator: str, column: int) -> Iterator[tuple[int, str]]:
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


def _find_header(lines: list[str]) -> TableLayout | None:
    """Where the seeds are, if a header names a column such as "URL"."""
    for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
        if "://" in line:
            break
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            named = [column for column, cell in enumerate(_split(line, separator)) if _COLUMN.fullmatch(cell)]
            if named:
                first = number + 1
                return _guess_columns(lines, first, separator, named) or _guess_columns(lines, first)
    return None


def _guess_columns(
    lines: list[str], first: int = 0, separators: str = _SEPARATORS, among: Collection[int] | None = None
) -> TableLayout | None:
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
    if SCHEME.match(cell):
        return 100
    return 50 if BARE_HOST.match(cell) and any(map(str.isalpha, cell)) else 0
