"""Text analysis: tokenising, folding and stemming. Start at `analyzer.py`."""
