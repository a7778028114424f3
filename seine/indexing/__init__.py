"""From a folder's settings and remembered sources to a run of the indexer. Start at `building.py`."""
