"""Detecting a user's module that shadows one of Seine's top-level packages, without importing it."""

import os
import sys

_PACKAGES = ("checkpoint", "crawler", "frontier", "indexer", "parser", "querier")


def refuse_shadowed_packages() -> None:
    """Raise ImportError if importing one of our packages would run some other file."""
    root = os.path.dirname(os.path.dirname(__file__))
    # `importlib.util.find_spec` does the same, but takes milliseconds to import.
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    for name in _PACKAGES:
        spec = next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
        if spec and spec.origin and (folder := os.path.dirname(spec.origin)) != os.path.join(root, name):
            clash = folder if spec.submodule_search_locations else spec.origin
            raise ImportError(f"{clash} hides Seine's own package {name!r}: rename it")
