"""Parquet, with the columns of the JSON Lines export."""

from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from seine.exports.output import binary_output
from seine.exports.parsed import ParsedPage
from seine.exports.selection import Selection

# A row group is held in memory, several times over, while it is written.
_GROUP_CHARACTERS = 8 << 20
_GROUP_ROWS = 20_000

_SCHEMA = pa.schema(
    {
        "url": pa.string(),
        "time": pa.timestamp("us", "UTC"),
        "status": pa.int32(),
        "content_type": pa.string(),
        "title": pa.string(),
        "description": pa.string(),
        "text": pa.string(),
        "digest": pa.string(),
        "depth": pa.int32(),
    }
)


def export(selection: Selection, out: str | None) -> int:
    parts = selection.locate()
    rows: list[dict[str, Any]] = []
    written = characters = 0
    with binary_output(out) as file, ParquetWriter(file, _SCHEMA, compression="zstd") as writer:
        for row in selection.map_parsed(ParsedPage.row, parts):
            if characters >= _GROUP_CHARACTERS or len(rows) >= _GROUP_ROWS:
                writer.write_table(pa.Table.from_pylist(rows, _SCHEMA))
                rows, characters = [], 0
            rows.append(row)
            characters += len(row["text"])
            written += 1
        writer.write_table(pa.Table.from_pylist(rows, _SCHEMA))
    return written
