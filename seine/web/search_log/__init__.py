"""The opt-in record of frequent and empty searches. `recorder.py` writes it, and `store.py` keeps it."""
