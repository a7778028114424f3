"""Authentication and authorisation. Start at `access.py`."""
