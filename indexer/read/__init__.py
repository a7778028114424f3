"""Opening, verifying and reading an index. Start at `index_reader.py`."""
