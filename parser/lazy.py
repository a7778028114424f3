"""Lazy imports of a package's public names (PEP 562)."""

from collections.abc import Callable
from importlib import import_module


def lazy_exports(package: str, modules: str) -> Callable[[str], object]:
    """A `__getattr__` that looks for the names of `__all__` in `modules`, so list the lightest first."""

    def find(name: str) -> object:
        if name in (home := import_module(package)).__all__:
            for module in modules.split():
                if name in (names := vars(import_module(f"{package}.{module}"))):
                    return vars(home).setdefault(name, names[name])
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
