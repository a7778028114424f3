"""The server's child processes: the crawl's driver and the indexer."""
