"""Writing a crawl in formats that other tools read.

A format is one module with a function `export(selection, out) -> int`, which returns how many items it wrote,
and a line in `FORMATS`. `selection.py` supplies the pages with their views, and `output.py` the file.
"""

from seine.exports.formats import FORMATS, ExportFormat

__all__ = ["FORMATS", "ExportFormat"]
