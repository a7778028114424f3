"""The driver: the one process of a crawl folder that starts, watches and ends its Redis and workers.

Start at `run.py`. `seine.crawling.starting` is the way in.
"""
