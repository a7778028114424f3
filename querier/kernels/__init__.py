"""Query evaluation in numba. `layout.py` describes the arrays; start at `maxscore.py`."""
