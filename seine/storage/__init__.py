"""Object storage for a crawl and its index. Start at `publishing.py`."""
