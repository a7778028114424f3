"""Parquet, with the columns of the JSON Lines export."""

from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from seine.exports.output import binary_output
from seine.exports.parsed import ParsedPage
from seine.exports.selection import Selection, any_private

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
_LABELS = pa.schema({"private": pa.bool_(), "content_signals": pa.string()})


def _row(page: ParsedPage) -> dict[str, Any]:
    return page.row() | {"private": page.restrictions.private, "content_signals": page.content_signals}


def export(selection: Selection, out: str | None) -> int:
    parts = selection.locate()
    schema = _SCHEMA
    if any(labels.private or labels.content_signals for part in parts for labels in part.labels.values()):
        schema = pa.unify_schemas([_SCHEMA, _LABELS])
    rows: list[dict[str, Any]] = []
    written = characters = 0
    with (
        binary_output(out, any_private(parts)) as file,
        ParquetWriter(file, schema, compression="zstd") as writer,
    ):
        for row in selection.map_parsed(_row, parts):
            if characters >= _GROUP_CHARACTERS or len(rows) >= _GROUP_ROWS:
                writer.write_table(pa.Table.from_pylist(rows, schema))
                rows, characters = [], 0
            rows.append(row)
            characters += len(row["text"])
            written += 1
        writer.write_table(pa.Table.from_pylist(rows, schema))
    return written
