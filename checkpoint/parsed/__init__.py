"""A stored page as programs see it: in exports, the Python API and hooks. Start at `page.py`."""
