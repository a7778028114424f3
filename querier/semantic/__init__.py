"""Hybrid search: the default ranker's results, fused with the pages that are nearest in meaning.

It is imported only for an index that has vectors. Start at `hybrid.py`.
"""
