"""A generated shop, and its scraping to CSV. `model.py` has the pages, and `__main__.py` the comparison."""
