"""A crawl as its operator sees it: starting it, steering it, and asking how it stands.

Start at `starting.py`. The processes that do the work are in `seine.driver`.
"""
