"""Seine measured beside its peers, through the commands that users type. Linux only.

`python -m benchmarks` runs everything and `python -m benchmarks.NAME` one subject. `timing.py` is the method,
`figures.py` the output, and `corpus.py` and `web/` are the inputs. `regression.py` compares this checkout
with another, and is not part of the full set.
"""
