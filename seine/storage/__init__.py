"""What a crawl and its index keep in object storage. Start at `publishing.py`."""
