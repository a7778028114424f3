"""`seine.stream`: a crawl in a child process, and its pages read back from the log as they are stored.

Start at `reading.py`. `iterators.py` ties it to `for` and `async for`. The log is the only buffer.
"""
