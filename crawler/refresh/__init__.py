"""A refresh starts with an empty frontier, and the catalogue stands in for what earlier generations saw.

Start at `refresh.py`. A first crawl imports none of this.
"""
