"""The generated web: a server that computes each page from its URL, so the exact set of pages is known.

`model.py` says what the pages are, `server.py` answers requests and `served.py` runs it for a test or a
benchmark. `python -m benchmarks.web --help` serves one by hand.
"""

from benchmarks.web.model import Web
from benchmarks.web.served import Request, ServedWeb, serve_web

__all__ = ["Request", "ServedWeb", "Web", "serve_web"]
