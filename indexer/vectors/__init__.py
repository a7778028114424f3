"""Vectors of passages, for search by meaning: the model, the files, their writer and their reader.

Nothing here changes a chunk or the manifest. Start at `writer.py` or `reader.py`.
docs/semantic-search.md has the files.
"""
