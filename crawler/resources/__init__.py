"""Assets and link checks, imported only by a crawl that wants them.

Each page gets a *scan*, a record of what it needs and of the links that are not followed. Those go through
the frontier in lanes of their own (`crawler/lanes.py`). Start at `processor.py`.
"""
