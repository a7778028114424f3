"""Crawls on several machines under faults, judged from the web server's log and the checkpoints.

`sandbox.py` makes the machines, `faults.py` breaks things and `trial.py` gives the verdict. `__main__.py` is
the seeded mix of faults, and `scenarios.py` has the scripted disasters.
"""
