"""Parquet, with the columns of the JSON Lines export."""

from itertools import chain
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from seine.exports.columns import USUAL, Columns
from seine.exports.output import binary_output
from seine.exports.selection import Selection

# A row group is held in memory, several times over, while it is written.
_GROUP_CHARACTERS = 8 << 20
_GROUP_ROWS = 20_000

_NOT_STRINGS = {
    "time": pa.timestamp("us", "UTC"),
    "status": pa.int32(),
    "depth": pa.int32(),
    "published": pa.date32(),
    "private": pa.bool_(),
    "removed": pa.bool_(),
}


def export(selection: Selection, out: str | None, columns: Columns = USUAL) -> int:
    parts = selection.locate()
    columns = columns.with_labels_of(selection.all_parts)
    columns = columns if selection.since is None else columns.with_removals()
    types = _NOT_STRINGS | dict.fromkeys(columns.selectors, pa.list_(pa.string()))
    schema = pa.schema({name: types.get(name, pa.string()) for name in columns.names})
    rows: list[dict[str, Any]] = []
    written = characters = 0
    with (
        binary_output(out, selection.is_private(parts)) as file,
        ParquetWriter(file, schema, compression="zstd") as writer,
    ):
        for row in chain(selection.removals, selection.map_parsed(columns.flat_row, parts, columns.views)):
            if characters >= _GROUP_CHARACTERS or len(rows) >= _GROUP_ROWS:
                writer.write_table(pa.Table.from_pylist(rows, schema))
                rows, characters = [], 0
            rows.append(row)
            characters += sum(map(_characters, row.values()))
            written += 1
        writer.write_table(pa.Table.from_pylist(rows, schema))
    return written - selection.removals.count


def _characters(value: object) -> int:
    return len(value) if isinstance(value, str) else sum(map(len, value)) if isinstance(value, list) else 0
