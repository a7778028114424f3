"""What the dashboard shows, read from the catalogue: the table of sites, and the lists behind its counts.

All of it blocks, so the server calls it in other processes. Start at `overview.py`.
"""
