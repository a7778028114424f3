"""Operating a crawl: starting it, controlling it, and explaining what happened to a URL.

Start at `starting.py`. The processes that do the work are in `seine.driver`.
"""
