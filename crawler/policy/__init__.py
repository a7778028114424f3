"""Crawl policy, free of I/O: scope, shapes and their yield, robots.txt rules and the crawl's state."""
