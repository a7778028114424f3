"""Reading a file of queries."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seine.errors import BadInput
from seine.folder import read_text

_ID_AND_TAB = re.compile(r"\S*\d\S*\t")


class Asked(NamedTuple):
    id: str
    text: str


def read_queries(path: Path) -> list[Asked]:
    """A query a line, named by its line number or by an id and a tab; or JSON Lines with `_id` and `text`."""
    lines = [
        (number, line.strip()) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()
    ]
    if not lines:
        raise BadInput(f"{path} has no queries")
    if _is_json(path, lines[0][1]):
        return list(_json_queries(path, lines))
    if all(_ID_AND_TAB.match(line) for _, line in lines):
        return [Asked(*line.split("\t", 1)) for _, line in lines]
    return [Asked(str(number), line) for number, line in lines]


def _is_json(path: Path, first_line: str) -> bool:
    return path.suffix.lower() in (".jsonl", ".ndjson", ".json") or first_line.replace(" ", "").startswith(
        '{"'
    )


def _json_queries(path: Path, lines: list[tuple[int, str]]) -> Iterator[Asked]:
    for number, line in lines:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise BadInput(
                f"{path}, line {number}: not a JSON object; give one query a line, with `_id` and `text`"
            )
        fields = {name.strip().lower(): value for name, value in record.items()}
        if not isinstance(fields.get("text"), str):
            raise BadInput(f"{path}, line {number}: this query has no `text`")
        yield Asked(str(fields.get("_id", fields.get("id", number))), fields["text"])
