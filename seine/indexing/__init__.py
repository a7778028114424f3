"""Index builds from a folder's settings and sources. Start at `building.py`."""
