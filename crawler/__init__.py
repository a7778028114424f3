"""The crawl worker: scheduling, politeness, fetching, response processing and crash recovery.

It does not start processes or read the user's files; `seine` does. A worker starts at `worker.py`, and
a visit at `scheduler/host_scheduler.py`.
"""
