"""Text extraction by media type. Start at `registry.py`."""
