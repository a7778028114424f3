"""Building and updating an index. Start at `index_writer.py`."""
