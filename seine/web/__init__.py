"""The HTTP server: the search page, the API and the dashboard.

It only searches. Crawling and indexing run in child processes (`jobs/`), so they never hold up a request.
A request starts at `app.py`. `routes.py` lists every address, and `auth/access.py` says who may use which.
"""
