"""The catalogue: which stored page is current for each URL, derived from the log."""
