"""Retrieval, rescoring and score explanations. Start at `retrieve.py`."""
