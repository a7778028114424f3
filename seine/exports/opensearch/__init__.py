"""OpenSearch export: an index with a document for each page, which holds its sections as nested documents.

Start at `mirror.py`. `index.json` is the mapping, and `search.mustache` the search template.
"""
