"""The composition root: settings, commands, the Python API, process control and the web server.

The API is in `api.py`, and loads on first use: every command and worker imports this package.
"""

from seine.name_clash import refuse_shadowed_packages

refuse_shadowed_packages()

TYPE_CHECKING = False  # importing `typing` for this would take longer than all the rest

__all__ = [
    "BadInput",
    "Crawl",
    "Failure",
    "build_index",
    "crawl",
    "export_opensearch",
    "open_index",
    "pages",
    "safe_cell",
    "stream",
]

if TYPE_CHECKING:
    from seine.api import Crawl, build_index, crawl, export_opensearch, open_index, pages, safe_cell, stream
    from seine.errors import BadInput, Failure
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'seine' has no attribute {name!r}")
        from seine import api

        return globals().setdefault(name, getattr(api, name))

    def __dir__() -> list[str]:
        return __all__
