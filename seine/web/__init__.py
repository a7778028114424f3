"""The HTTP server: the search page, the API and the dashboard.

It only searches. Crawling and indexing run in child processes (`keeper.py`), so they never hold up a request.
A request starts at `app.py`. `routes.py` lists every address, and `access.py` says who may use which.
"""

from seine.web.plan import plan_go, plan_serve
from seine.web.server import listen, run

__all__ = ["listen", "plan_go", "plan_serve", "run"]
