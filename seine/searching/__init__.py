"""Searching from a terminal: files of queries, the prompt, and results as text, JSON or TREC lines."""
