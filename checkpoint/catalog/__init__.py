"""The catalogue: each URL's current state and history, in an SQLite file that is derived from the log.

`current.py` is the readers' interface, `fold.py` the rules, and `verdicts.py` what holds a bad refresh back.
"""
