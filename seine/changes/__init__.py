"""`seine changes`: `listing.py` has the list of changes, and `page_diff.py` the diff of one page."""
