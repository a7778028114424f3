"""Crawl policy, free of I/O: scope, traps, robots.txt rules and the crawl's state."""
